# Catch2's discovery starts each test case through this.
set(CMAKE_CROSSCOMPILING_EMULATOR ${HETERO_ON_SOFTWARE_DRIVER})

hetero_add_tests(kernel dispatch.cpp on_level_zero.cpp results.cpp)
hetero_add_kernels(kernel kernels.hpp)
target_link_libraries(kernel PRIVATE level_zero_kernels soft_ze)
add_dependencies(kernel soft_ze_exports)
hetero_add_compile_errors(definitions.cpp)

add_test(NAME "kernel/dispatch without a driver"
  COMMAND ${HETERO_ON_SOFTWARE_DRIVER} SOFT_ZE_MACHINE=broken $<TARGET_FILE:kernel> [no-driver])

# Intel's own driver loads libraries in a way that sanitizers forbid. Of its products here, skl has double precision.
if(NOT HETERO_SANITIZE)
  add_test(NAME "kernel/Intel's compiler"
    COMMAND env ZE_ENABLE_ALT_DRIVERS=libze_intel_gpu.so.1 NEOReadDebugKeys=1 SetCommandStreamReceiver=1
      ProductFamilyOverride=skl $<TARGET_FILE:kernel> [capture])
  set_tests_properties("kernel/Intel's compiler" PROPERTIES LABELS intel)
endif()
