# Building this is the test. It is not among the short ones.
add_library(after_macros OBJECT after_macros.cpp)
target_link_libraries(after_macros PRIVATE hetero::level_zero hetero::mpi)
target_compile_options(after_macros PRIVATE -fno-rtti -O0)
set_target_properties(after_macros PROPERTIES CXX_EXTENSIONS ON)

# The sanitizers have an allocator and a runtime of their own.
if(HETERO_SANITIZE)
  return()
endif()

find_package(OpenMP REQUIRED)
hetero_add_test_program(with_openmp OWN_FLAGS openmp.cpp)
target_link_libraries(with_openmp PRIVATE OpenMP::OpenMP_CXX)
add_test(NAME "guest/OpenMP's binding" COMMAND bash ${CMAKE_CURRENT_SOURCE_DIR}/openmp.sh $<TARGET_FILE:with_openmp>)

hetero_add_test_program(linked_statically linked_statically.cpp)
target_link_options(linked_statically PRIVATE -static)
add_test(NAME "guest/a static program gets the CPU" COMMAND ${HETERO_ON_SOFTWARE_DRIVER} $<TARGET_FILE:linked_statically>)

hetero_add_test_program(mixed_headers OWN_FLAGS without_headers.cpp with_headers.cpp)
set_target_properties(mixed_headers PROPERTIES UNITY_BUILD OFF)
target_compile_options(mixed_headers PRIVATE -O2)
target_link_libraries(mixed_headers PRIVATE hetero::level_zero)
add_dependencies(mixed_headers soft_ze_exports)
add_test(NAME "guest/files that find different headers agree, and a lambda runs on the CPU"
  COMMAND ${HETERO_ON_SOFTWARE_DRIVER} $<TARGET_FILE:mixed_headers>)

set(CMAKE_CROSSCOMPILING_EMULATOR ${HETERO_ON_SOFTWARE_DRIVER} ${HETERO_ON_SOFTWARE_CUDA})
hetero_add_tests(shortage shortage.cpp failing_resources.cpp)
add_dependencies(shortage soft_ze_exports soft_cuda)
