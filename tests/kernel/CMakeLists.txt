set(CMAKE_CROSSCOMPILING_EMULATOR ${HETERO_ON_SOFTWARE_DRIVER} ${HETERO_ON_SOFTWARE_CUDA})

set(sources results.cpp reports.cpp reducers.cpp groups.cpp ../algorithm/properties.cpp
  ../algorithm/scratch.cpp)
set(kernels kernels.hpp reports.hpp compute.hpp)
set(left_out "")
# These test a device's compiler, in which a sanitizer has no part.
if(NOT HETERO_SANITIZE)
  list(APPEND sources ordinary.cpp)
  list(APPEND kernels ordinary.hpp)
else()
  set(left_out ~[long])
endif()
add_library(test_kernels STATIC)
target_link_libraries(test_kernels PUBLIC hetero::hetero)
hetero_add_kernels(test_kernels ${kernels})

add_library(kernel_tests OBJECT ${sources})
hetero_use_common_headers(kernel_tests)
target_link_libraries(kernel_tests PUBLIC hetero::compiled ${catch_main})

# It links no software driver, so the same program runs on real devices.
add_executable(kernel)
target_link_libraries(kernel PRIVATE kernel_tests test_kernels hetero::algorithm)
add_dependencies(kernel soft_ze_exports soft_cuda)
foreach(backend cpu checked level_zero cuda)
  # Catch2 names its list of tests after the specification, so each needs one of its own.
  catch_discover_tests(kernel TEST_SPEC "~[not-on-${backend}]${left_out}" TEST_PREFIX kernel/${backend}/
    PROPERTIES ENVIRONMENT HETERO_BACKEND=${backend})
endforeach()
hetero_add_compile_errors(definitions.cpp)

# The same tests with other compilers' modules. .ci/run builds and runs them.
set(HETERO_TEST_LLVM_SPIRV_19 "" CACHE FILEPATH "The translator for kernel_19")
if(HETERO_TEST_LLVM_SPIRV_19)
  foreach(version 19 22)
    block()
      set(HETERO_SPIR_CLANG clang-${version})
      set(HETERO_LLVM_SPIRV ${HETERO_TEST_LLVM_SPIRV_19})
      add_executable(kernel_${version} EXCLUDE_FROM_ALL)
      hetero_add_kernels(kernel_${version} ${kernels} ${PROJECT_SOURCE_DIR}/cmake/kernels/algorithm/kernels.hpp)
      target_link_libraries(kernel_${version} PRIVATE kernel_tests)
    endblock()
  endforeach()
endif()

# These steer the software drivers, of which CUDA's starts with no device.
set(CMAKE_CROSSCOMPILING_EMULATOR ${HETERO_ON_SOFTWARE_DRIVER})
hetero_add_tests(drivers dispatch.cpp on_level_zero.cpp ../backends/auto/mixed.cpp)
target_link_libraries(drivers PRIVATE hetero::algorithm test_kernels portable_kernels level_zero_kernels soft_ze soft_cuda)
add_dependencies(drivers soft_ze_exports)
add_test(NAME "drivers/dispatch without a driver"
  COMMAND ${HETERO_ON_SOFTWARE_DRIVER} SOFT_ZE_MACHINE=broken $<TARGET_FILE:drivers> [no-driver])

# Intel's own driver loads libraries in a way that sanitizers forbid. Of its products here, skl has double precision.
if(NOT HETERO_SANITIZE)
  add_test(NAME "drivers/Intel's compiler"
    COMMAND env ZE_ENABLE_ALT_DRIVERS=libze_intel_gpu.so.1 NEOReadDebugKeys=1 SetCommandStreamReceiver=1
      ProductFamilyOverride=skl $<TARGET_FILE:drivers> [capture])
  set_tests_properties("drivers/Intel's compiler" PROPERTIES LABELS intel)
endif()
