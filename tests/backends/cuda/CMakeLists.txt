add_subdirectory(driver)

add_library(portable_kernels STATIC)
target_link_libraries(portable_kernels PUBLIC hetero::cuda)
hetero_add_kernels(portable_kernels ../auto/kernels.hpp)

hetero_add_tests(cuda modules.cpp opening.cpp transfers.cpp ../interpreter/test.cpp)
target_link_libraries(cuda PRIVATE portable_kernels soft_cuda soft_gpu)
add_test(NAME "cuda/at exit" COMMAND cuda [exit])
# The thread sanitizer lets no forked child start a thread, as a Manager does.
if(NOT HETERO_SANITIZE STREQUAL "thread")
  add_test(NAME "cuda/a forked child" COMMAND cuda [fork])
endif()
