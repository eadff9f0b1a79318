# The headers and the examples are held to this warning; drivers' structs and fixtures are not.
add_compile_options(-Wno-missing-field-initializers)

if(HETERO_SANITIZE)
  add_compile_definitions(HETERO_TEST_SANITIZED)
endif()

include(Catch)

# Debian's Catch2 2 has its main in a library for this machine only.
set(catch_main Catch2::Catch2WithMain)
if(CMAKE_CROSSCOMPILING AND Catch2_VERSION MATCHES "^2")
  file(CONFIGURE OUTPUT main.cpp CONTENT "#define CATCH_CONFIG_MAIN\n#include <catch2/catch.hpp>\n")
  add_library(catch_main OBJECT ${CMAKE_CURRENT_BINARY_DIR}/main.cpp)
  target_compile_options(catch_main PRIVATE -O0)
  set(catch_main catch_main)
endif()

# hetero_add_test_program(name [HEADER_ONLY] sources...)
function(hetero_add_test_program name)
  cmake_parse_arguments(PARSE_ARGV 1 arg HEADER_ONLY "" "")
  hetero_add_program(${name} ${arg_UNPARSED_ARGUMENTS})
  target_include_directories(${name} PRIVATE ${PROJECT_SOURCE_DIR}/tests)
  if(NOT arg_HEADER_ONLY)
    target_link_libraries(${name} PRIVATE hetero::compiled)
  endif()
endfunction()

# hetero_add_tests(name [HEADER_ONLY] sources...) makes a CTest test of each Catch2 test case that is not tagged [huge].
function(hetero_add_tests name)
  hetero_add_test_program(${name} ${ARGN})
  target_link_libraries(${name} PRIVATE ${catch_main})
  catch_discover_tests(${name} TEST_SPEC "~[huge]~[.]" TEST_PREFIX "${name}/")
endfunction()

# hetero_add_conformance(name rig [HEADER_ONLY] [WITHOUT_HUGE] [WITHOUT_LAYERS] sources...) runs the conformance suite,
# and the tests of DMA and DPA, on the backend that the header `rig` describes.
function(hetero_add_conformance name rig)
  cmake_parse_arguments(PARSE_ARGV 2 arg "WITHOUT_HUGE;WITHOUT_LAYERS" "" "")
  set(suite devices memory pool copy fill launch events counters failures lifetime recording everyday sources
    random_programs timeline)
  list(TRANSFORM suite PREPEND conformance/)
  if(NOT arg_WITHOUT_LAYERS)
    list(APPEND suite dma/addresses dma/transfers dpa/kernels dpa/threads dpa/queues dpa/rdma dpa/services
      conformance/random_threads)
  endif()
  list(TRANSFORM suite REPLACE ".+" "${PROJECT_SOURCE_DIR}/tests/\\0.cpp")
  hetero_add_tests(${name} ${suite} ${arg_UNPARSED_ARGUMENTS})
  if(NOT arg_WITHOUT_HUGE)
    # These take over 4 GiB each, so they run one at a time, and not under the sanitizers.
    catch_discover_tests(${name} TEST_SPEC "[huge]" TEST_PREFIX "${name}/"
      PROPERTIES LABELS huge RESOURCE_LOCK memory COST 20)
  endif()
  target_compile_definitions(${name} PRIVATE HETERO_TEST_RIG="${rig}")
endfunction()

# Each program compiles Catch2's headers and ours again, so tests join an existing one where they can.
hetero_add_conformance(cpu backends/cpu/rig.hpp conformance/host_kernels.cpp detail/machine.cpp detail/workers.cpp
  detail/heap.cpp dma/independence.cpp guest/threads.cpp core/fork.cpp core/failure_report.cpp
  backends/cpu/large_commands.cpp backends/cpu/scheduling.cpp compat/on_cpu.cpp)

# Clang fuses within a statement, before we could stop it; the manual says so.
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  hetero_add_test_program(unfused kernel/unfused.cpp)
  target_compile_options(unfused PRIVATE -O2 $<$<STREQUAL:${CMAKE_SYSTEM_PROCESSOR},x86_64>:-mfma>)
  add_test(NAME "cpu/kernels get no fused multiply-add" COMMAND unfused)
endif()

option(HETERO_TEST_CPU_ONLY "Stop here, with the tests that need nothing but Catch2" OFF)
if(HETERO_TEST_CPU_ONLY)
  return()
endif()

# The tests' own code would take far longer to optimise than to run.
option(HETERO_OPTIMISE_TESTS "Build the library with -O2 for the tests" OFF)
if(HETERO_OPTIMISE_TESTS)
  target_compile_options(hetero_compiled PRIVATE -O2)
endif()

# A sanitizer would keep the optimiser from what the flag allows it.
hetero_add_test_program(strict_math kernel/fast_math.cpp)
hetero_add_test_program(fast_math kernel/fast_math.cpp)
target_compile_options(fast_math PRIVATE -O2 -ffast-math -fno-sanitize=all)
add_test(NAME "cpu/reducers and algorithms keep their bits under -ffast-math"
  COMMAND bash -c [[strict=$("$0") && fast=$("$1") && diff <(echo "$strict") <(echo "$fast")]]
    $<TARGET_FILE:strict_math> $<TARGET_FILE:fast_math>)

# Unless it is optimised, this takes a minute over its 2^32 elements.
hetero_add_tests(algorithm algorithm/on_host.cpp)
if(HETERO_OPTIMISE_TESTS)
  target_compile_options(algorithm PRIVATE -O2)
  catch_discover_tests(algorithm TEST_SPEC "[huge]" TEST_PREFIX algorithm/ PROPERTIES LABELS huge COST 20)
endif()

hetero_add_conformance(header_only backends/cpu/rig.hpp HEADER_ONLY WITHOUT_HUGE WITHOUT_LAYERS
  conformance/host_kernels.cpp)

# With no second core, nothing spins, and every hand-off goes through the kernel.
add_test(NAME "cpu/all, on one core"
  COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/support/on_one_core.sh $<TARGET_FILE:cpu> "~[huge]~[.]")

hetero_add_test_program(static_objects core/static_objects.cpp)
add_test(NAME "static objects finish their work at exit"
  COMMAND bash -c [[output=$("$0") && [ "$output" = "42 finished" ] ]] $<TARGET_FILE:static_objects>)

add_subdirectory(backends/checked)
add_subdirectory(compile_errors)
add_subdirectory(backends/level_zero)
add_subdirectory(backends/cuda)
add_subdirectory(backends/auto)
add_subdirectory(mpi)
add_subdirectory(examples)
add_subdirectory(kernel)
add_subdirectory(libraries)
add_subdirectory(guest)
