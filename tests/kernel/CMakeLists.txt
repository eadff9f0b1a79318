set(on_both ${HETERO_ON_SOFTWARE_DRIVER} ${HETERO_ON_SOFTWARE_CUDA})
# Catch2's discovery starts each test case through this.
set(CMAKE_CROSSCOMPILING_EMULATOR ${on_both})

set(with_lambdas ../kernelc/lambdas.cpp ../kernelc/lanes.cpp counted.cpp views.cpp deviates.cpp ../algorithm/elementwise.cpp
  ../algorithm/sums.cpp ../algorithm/orders.cpp)
set(sources ${with_lambdas} results.cpp reports.cpp reducers.cpp groups.cpp ../algorithm/properties.cpp ../algorithm/scratch.cpp)
set(kernels kernels.hpp reports.hpp compute.hpp)
set(left_out "")
# These test a device's compiler, in which a sanitizer has no part.
if(NOT HETERO_SANITIZE)
  set(HETERO_TEST_RANDOM_KERNELS 1 12 CACHE STRING "The first seed of the random kernels, and how many there are")
  set(generator ${PROJECT_SOURCE_DIR}/tests/kernelc/random_kernels.py)
  set(random ${CMAKE_CURRENT_BINARY_DIR}/random_kernels.hpp)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${generator})
  execute_process(COMMAND python3 ${generator} ${HETERO_TEST_RANDOM_KERNELS} ${random}.new COMMAND_ERROR_IS_FATAL ANY)
  file(COPY_FILE ${random}.new ${random} ONLY_IF_DIFFERENT)
  list(APPEND sources ordinary.cpp ../kernelc/random.cpp ../math/on_device.cpp)
  list(APPEND kernels ordinary.hpp ../math/kernels.hpp ${random})
else()
  set(left_out ~[long])
endif()
add_library(test_kernels STATIC)
target_link_libraries(test_kernels PUBLIC hetero::hetero)
target_include_directories(test_kernels PUBLIC ${PROJECT_SOURCE_DIR}/tests ${CMAKE_CURRENT_BINARY_DIR})
hetero_add_kernels(test_kernels ${kernels})

add_library(kernel_tests OBJECT ${sources})
hetero_use_common_headers(kernel_tests)
target_link_libraries(kernel_tests PUBLIC hetero::compiled ${catch_main})
target_include_directories(kernel_tests PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
hetero_add_kernels(kernel_tests ${with_lambdas})

# It links no software driver, so the same program runs on real devices.
add_executable(kernel)
target_link_libraries(kernel PRIVATE kernel_tests test_kernels hetero::algorithm)
add_dependencies(kernel soft_ze_exports soft_cuda)
add_dependencies(short_tests kernel)
foreach(backend cpu checked cuda)
  # Catch2 names its list of tests after the specification, so each needs one of its own.
  catch_discover_tests(kernel TEST_SPEC "~[not-on-${backend}]~[long]" TEST_PREFIX kernel/${backend}/
    PROPERTIES ENVIRONMENT HETERO_BACKEND=${backend})
  if(NOT HETERO_SANITIZE)
    hetero_add_run("kernel/${backend}/long cases" long ${on_both} HETERO_BACKEND=${backend} $<TARGET_FILE:kernel> [long])
  endif()
endforeach()

hetero_add_run("kernel/cpu/with vectors of 256 bits" "" env HETERO_BACKEND=cpu HETERO_TEST_NARROW=1 $<TARGET_FILE:kernel>
  ~[not-on-cpu]~[long])

# PoCL takes up to ten seconds to compile a kernel. The cases of a file share theirs, in one process.
foreach(source IN LISTS sources)
  cmake_path(GET source STEM stem)
  set(label long)
  if(stem MATCHES "results|reports|lambdas")
    set(label "")
  endif()
  hetero_add_run(kernel/level_zero/${stem} "${label}" ${on_both} HETERO_BACKEND=level_zero $<TARGET_FILE:kernel>
    --filenames-as-tags "[#${stem}]~[not-on-level_zero]${left_out}")
endforeach()
hetero_add_compile_errors(definitions.cpp)

# These steer the software drivers, of which CUDA's starts with no device.
set(CMAKE_CROSSCOMPILING_EMULATOR ${HETERO_ON_SOFTWARE_DRIVER})
hetero_add_tests(drivers costs.cpp dispatch.cpp driver_calls.cpp on_level_zero.cpp ../backends/auto/mixed.cpp)
target_link_libraries(drivers PRIVATE hetero::algorithm test_kernels portable_kernels level_zero_kernels soft_ze soft_cuda)
add_dependencies(drivers soft_ze_exports)
add_test(NAME "drivers/dispatch without a driver"
  COMMAND ${HETERO_ON_SOFTWARE_DRIVER} SOFT_ZE_MACHINE=broken $<TARGET_FILE:drivers> [no-driver])

# Intel's own driver loads libraries in a way that sanitizers forbid. Of its products here, skl has double precision.
if(NOT HETERO_SANITIZE)
  add_test(NAME "drivers/Intel's compiler"
    COMMAND env ZE_ENABLE_ALT_DRIVERS=libze_intel_gpu.so.1 NEOReadDebugKeys=1 SetCommandStreamReceiver=1
      ProductFamilyOverride=skl $<TARGET_FILE:drivers> [capture])
  set_tests_properties("drivers/Intel's compiler" PROPERTIES LABELS "long;intel")
endif()
