# Catch2's discovery starts each test case through this.
set(CMAKE_CROSSCOMPILING_EMULATOR ${HETERO_ON_SOFTWARE_DRIVER})

set(sources dispatch.cpp on_level_zero.cpp results.cpp)
set(kernels kernels.hpp)
# These test a device's compiler, in which a sanitizer has no part.
if(NOT HETERO_SANITIZE)
  list(APPEND sources ordinary.cpp)
  list(APPEND kernels ordinary.hpp)
endif()
add_library(kernel_tests OBJECT ${sources})
target_link_libraries(kernel_tests PUBLIC hetero::compiled level_zero_kernels soft_ze ${catch_main})

hetero_add_tests(kernel)
hetero_add_kernels(kernel ${kernels})
target_link_libraries(kernel PRIVATE kernel_tests)
add_dependencies(kernel soft_ze_exports)
hetero_add_compile_errors(definitions.cpp)

# The same tests with another compiler's modules. .ci/run builds and runs them.
set(HETERO_TEST_LLVM_SPIRV_19 "" CACHE FILEPATH "The translator for kernel_19")
if(HETERO_TEST_LLVM_SPIRV_19)
  foreach(version 19 22)
    block()
      set(HETERO_SPIR_CLANG clang-${version})
      set(HETERO_LLVM_SPIRV ${HETERO_TEST_LLVM_SPIRV_19})
      add_executable(kernel_${version} EXCLUDE_FROM_ALL)
      hetero_add_kernels(kernel_${version} ${kernels})
      target_link_libraries(kernel_${version} PRIVATE kernel_tests)
    endblock()
  endforeach()
endif()

add_test(NAME "kernel/dispatch without a driver"
  COMMAND ${HETERO_ON_SOFTWARE_DRIVER} SOFT_ZE_MACHINE=broken $<TARGET_FILE:kernel> [no-driver])

# Intel's own driver loads libraries in a way that sanitizers forbid. Of its products here, skl has double precision.
if(NOT HETERO_SANITIZE)
  add_test(NAME "kernel/Intel's compiler"
    COMMAND env ZE_ENABLE_ALT_DRIVERS=libze_intel_gpu.so.1 NEOReadDebugKeys=1 SetCommandStreamReceiver=1
      ProductFamilyOverride=skl $<TARGET_FILE:kernel> [capture])
  set_tests_properties("kernel/Intel's compiler" PROPERTIES LABELS intel)
endif()
