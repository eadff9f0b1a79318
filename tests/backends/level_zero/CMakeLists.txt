if(NOT TARGET hetero::level_zero)
  message(FATAL_ERROR "The tests need the Level Zero headers (libze-dev); or set HETERO_LEVEL_ZERO_INCLUDE_DIR.")
endif()
find_library(HETERO_ZE_LOADER ze_loader REQUIRED)
add_subdirectory(driver)
add_subdirectory(kernels)

# Catch2's discovery starts each test case through this.
set(CMAKE_CROSSCOMPILING_EMULATOR ${HETERO_ON_SOFTWARE_DRIVER})

hetero_add_tests(level_zero driver_kernels.cpp driver_memory.cpp driver_order.cpp capture.cpp faults.cpp modules.cpp
  opening.cpp real_drivers.cpp native.cpp transfers.cpp ../../compat/l0_manager.cpp)
target_link_libraries(level_zero PRIVATE level_zero_kernels soft_ze ${HETERO_ZE_LOADER})

hetero_add_test_program(level_zero_static_objects static_objects.cpp)
target_link_libraries(level_zero_static_objects PRIVATE level_zero_kernels)

foreach(program level_zero level_zero_static_objects)
  add_dependencies(${program} soft_ze_exports)
endforeach()

function(add_driver_test name)
  add_test(NAME "level_zero/${name}" COMMAND ${HETERO_ON_SOFTWARE_DRIVER} ${ARGN})
endfunction()

set(tests $<TARGET_FILE:level_zero>)
add_driver_test("in-order lists" --in-order ${tests} [in-order])
add_driver_test("a driver that does not start" SOFT_ZE_MACHINE=broken ${tests} [no-driver])
add_driver_test("no driver at all" ZE_ENABLE_ALT_DRIVERS=libabsent.so ${tests} [no-driver])
add_driver_test("static objects finish their work at exit"
  bash -c [[output=$("$0") && [ "$output" = 42 ] ]] $<TARGET_FILE:level_zero_static_objects>)
add_driver_test("example" $<TARGET_FILE:examples> level_zero ${CMAKE_CURRENT_BINARY_DIR}/kernels/basic.spv)
foreach(guilt "a leak" "a violation that no test took")
  add_driver_test("the driver fails a process for ${guilt}"
    bash -c [[! output=$("$0" "guilty: $1" 2>&1) && grep "All tests passed" <<<"$output" && grep "violations," <<<"$output"]]
    ${tests} ${guilt})
endforeach()

# Intel's own driver, which writes a capture file where it runs. It loads libraries in a way that sanitizers forbid.
if(HETERO_SANITIZE)
  return()
endif()
foreach(product tgllp dg1)
  add_test(NAME "level_zero/Intel's driver as ${product}"
    COMMAND env ZE_ENABLE_ALT_DRIVERS=libze_intel_gpu.so.1 ZE_ENABLE_VALIDATION_LAYER=1 ZE_ENABLE_PARAMETER_VALIDATION=1
      NEOReadDebugKeys=1 SetCommandStreamReceiver=1 ProductFamilyOverride=${product} ${tests} [capture])
  set_tests_properties("level_zero/Intel's driver as ${product}" PROPERTIES LABELS "long;intel")
endforeach()
