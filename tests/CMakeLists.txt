# The headers and the examples are held to this warning; drivers' structs and fixtures are not.
add_compile_options(-Wno-missing-field-initializers)

# The test cases that an ordinary run takes.
set(ordinary_cases ~[huge])
if(HETERO_SANITIZE)
  add_compile_definitions(HETERO_TEST_SANITIZED)
  string(APPEND ordinary_cases ~[not-sanitized])
endif()

# In one piece, the library parses its headers and instantiates its templates once. MPI stays apart, as most programs do
# not link it. The tests of packages build the archive as a user does.
set_target_properties(hetero_compiled PROPERTIES UNITY_BUILD ON)
set_source_files_properties(../cmake/compiled/mpi.cpp ../cmake/compiled/strings.cpp TARGET_DIRECTORY hetero_compiled
  PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

# The tests' own code would take far longer to optimise than to run.
option(HETERO_OPTIMISE_TESTS "Optimise the library, and the tests that loop over billions of elements" OFF)
if(HETERO_OPTIMISE_TESTS)
  target_compile_options(hetero_compiled PRIVATE -O1)
endif()

# What the tests without a label need. `./run test` builds only this.
add_custom_target(short_tests)

include(Catch)

# Debian's Catch2 2 has its main in a library for this machine only.
set(catch_main Catch2::Catch2WithMain)
if(CMAKE_CROSSCOMPILING AND Catch2_VERSION MATCHES "^2")
  file(CONFIGURE OUTPUT main.cpp CONTENT "#define CATCH_CONFIG_MAIN\n#include <catch2/catch.hpp>\n")
  add_library(catch_main OBJECT ${CMAKE_CURRENT_BINARY_DIR}/main.cpp)
  target_compile_options(catch_main PRIVATE -O0)
  set(catch_main catch_main)
endif()

# Most programs start from these headers, precompiled. Only what nearly all of them use belongs here, as each program
# instantiates the templates in it again.
file(CONFIGURE OUTPUT common_headers.cpp CONTENT "")
add_library(common_headers OBJECT ${CMAKE_CURRENT_BINARY_DIR}/common_headers.cpp)
target_include_directories(common_headers PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(common_headers PUBLIC hetero::compiled)
target_precompile_headers(common_headers PRIVATE <hetero/auto.hpp> support/helpers.hpp)

# Links `target` with hetero::compiled, and has it start from the precompiled headers.
function(hetero_use_common_headers target)
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR}/tests)
  target_link_libraries(${target} PRIVATE hetero::compiled)
  target_precompile_headers(${target} REUSE_FROM common_headers)
endfunction()

# hetero_add_test_program(name [HEADER_ONLY | OWN_FLAGS] [LONG] sources...)
# OWN_FLAGS is for a program whose compiler options do not suit the precompiled headers, and LONG for one whose tests all
# have a label.
function(hetero_add_test_program name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "HEADER_ONLY;OWN_FLAGS;LONG" "" "")
  hetero_add_program(${name} ${arg_UNPARSED_ARGUMENTS})
  target_include_directories(${name} PRIVATE ${PROJECT_SOURCE_DIR}/tests)
  if(arg_OWN_FLAGS)
    target_link_libraries(${name} PRIVATE hetero::compiled)
  elseif(NOT arg_HEADER_ONLY)
    hetero_use_common_headers(${name})
  endif()
  if(NOT arg_LONG)
    add_dependencies(short_tests ${name})
  endif()
endfunction()

# The same, with Catch2's main.
function(hetero_add_catch_program name)
  hetero_add_test_program(${name} ${ARGN})
  target_link_libraries(${name} PRIVATE ${catch_main})
endfunction()

# The same, and makes a CTest test of each test case that is not tagged [huge]. Until a LONG program is built, a failing
# test NAME_NOT_BUILT stands for its cases, so the preset `test` has to leave that one out.
function(hetero_add_tests name)
  hetero_add_catch_program(${name} ${ARGN})
  if("LONG" IN_LIST ARGN)
    set(properties PROPERTIES LABELS long)
  endif()
  catch_discover_tests(${name} TEST_SPEC "~[huge]~[.]" TEST_PREFIX "${name}/" ${properties})
endfunction()

# hetero_add_run(name label command...) makes one CTest test of many test cases. It fails if the command selects none.
# The label is "", long or huge.
function(hetero_add_run name label)
  add_test(NAME ${name} COMMAND ${ARGN})
  set_tests_properties(${name} PROPERTIES LABELS "${label}" FAIL_REGULAR_EXPRESSION "No tests ran" COST 10
    TIMEOUT 900)
  if(label STREQUAL "huge")
    # These take over 4 GiB each, so they run one at a time.
    set_tests_properties(${name} PROPERTIES RESOURCE_LOCK memory)
  endif()
endfunction()

# Each program instantiates the same templates again, so tests join an existing one where they can.
hetero_add_catch_program(cpu conformance/host_kernels.cpp detail/machine.cpp detail/workers.cpp detail/heap.cpp
  dma/independence.cpp guest/threads.cpp core/fork.cpp core/failure_report.cpp backends/cpu/large_commands.cpp
  backends/cpu/scheduling.cpp compat/on_cpu.cpp detail/list.cpp)
catch_discover_tests(cpu TEST_SPEC "~[huge]~[.]" TEST_PREFIX cpu/ PROPERTIES ENVIRONMENT HETERO_BACKEND=cpu)

# Clang fuses within a statement, before we could stop it; the manual says so.
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  hetero_add_test_program(unfused OWN_FLAGS kernel/unfused.cpp)
  target_compile_options(unfused PRIVATE -O2 $<$<STREQUAL:${CMAKE_SYSTEM_PROCESSOR},x86_64>:-mfma>)
  add_test(NAME "cpu/kernels get no fused multiply-add" COMMAND unfused)
endif()

option(HETERO_TEST_CPU_ONLY "Only the tests that need nothing but Catch2" OFF)
if(HETERO_TEST_CPU_ONLY)
  add_subdirectory(conformance)
  return()
endif()

find_library(HETERO_MPFR mpfr REQUIRED)
hetero_add_tests(math OWN_FLAGS math/accuracy.cpp math/random.cpp)
target_link_libraries(math PRIVATE ${HETERO_MPFR})
hetero_add_run("math/the host's bits do not depend on flags" long bash ${CMAKE_CURRENT_SOURCE_DIR}/math/flags.sh)
# Only the step of CI that has its name builds this.
hetero_add_test_program(every_float OWN_FLAGS LONG math/every_float.cpp)
target_compile_options(every_float PRIVATE -O3 -march=native -ffp-contract=off)
set_target_properties(every_float PROPERTIES EXCLUDE_FROM_ALL ON)

# With no second core, nothing spins, and every hand-off goes through the kernel.
set(on_one_core ${CMAKE_CURRENT_SOURCE_DIR}/support/on_one_core.sh)
set(cpu env HETERO_BACKEND=cpu $<TARGET_FILE:cpu>)
hetero_add_run("cpu/all, on one core" "" ${on_one_core} ${cpu} ~[huge])
hetero_add_run("cpu/above 4 GiB" huge ${cpu} [huge])

# A sanitizer would keep the optimiser from what the flag allows it.
hetero_add_test_program(strict_math LONG kernel/fast_math.cpp)
hetero_add_test_program(fast_math OWN_FLAGS LONG kernel/fast_math.cpp)
target_compile_options(fast_math PRIVATE -O2 -ffast-math -fno-sanitize=all)
hetero_add_run("kernel/reducers and algorithms keep their bits under -ffast-math" long
  bash -c [[strict=$("$0") && fast=$("$1") && diff <(echo "$strict") <(echo "$fast")]]
  $<TARGET_FILE:strict_math> $<TARGET_FILE:fast_math>)

hetero_add_catch_program(algorithm OWN_FLAGS LONG algorithm/on_host.cpp algorithm/mistakes.cpp)
hetero_add_run("algorithm/on the host" long algorithm ~[huge]~[.])
# Unless it is optimised, this takes a minute over its 2^32 elements.
if(HETERO_OPTIMISE_TESTS)
  target_compile_options(algorithm PRIVATE -O2)
  hetero_add_run("algorithm/above 2^32 elements" huge algorithm [huge])
endif()

hetero_add_test_program(static_objects core/static_objects.cpp)
add_test(NAME "static objects finish their work at exit"
  COMMAND bash -c [[output=$("$0") && [ "$output" = "42 finished" ] ]] $<TARGET_FILE:static_objects>)

add_subdirectory(backends/checked)
add_subdirectory(compile_errors)
add_subdirectory(backends/level_zero)
add_subdirectory(backends/cuda)
add_subdirectory(conformance)
add_subdirectory(mpi)
add_subdirectory(examples)
add_subdirectory(kernel)
add_subdirectory(kernelc)
add_subdirectory(libraries)
add_subdirectory(guest)
