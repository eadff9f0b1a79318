# Every example as it stands, each in a namespace of one program, which compiles the headers once for them all.
file(GLOB sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/examples/*.cpp ${PROJECT_SOURCE_DIR}/examples/tutorial/*.cpp)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${sources})
# These take no arguments, check their own results, and run again with the checked backend in place of the CPU's.
set(self_checking scale offload_reference stencil ping_pong initiator_target block_device checking)

macro(wrap programs command)
  string(APPEND ${programs}
    "namespace ${command}_example {\n#include \"${source}\"  // NOLINT(readability-duplicate-include)\n}\n")
  string(APPEND dispatch "  if (name == \"${command}\") return start(${command}_example::main, argc - 1, argv + 1);\n")
endmacro()

set(includes "#include <hetero/checked.hpp>" "#include <string_view>")
foreach(source IN LISTS sources)
  cmake_path(GET source STEM example)
  file(STRINGS ${source} lines REGEX "^#include ")
  list(APPEND includes ${lines})
  wrap(programs ${example})
  if(example IN_LIST self_checking)
    wrap(checked_programs checked_${example})
  endif()
endforeach()
list(REMOVE_DUPLICATES includes)
list(JOIN includes "\n" includes)
configure_file(examples.cpp.in examples.cpp @ONLY)
hetero_add_test_program(examples OWN_FLAGS ${CMAKE_CURRENT_BINARY_DIR}/examples.cpp)
hetero_add_kernels(examples)
target_include_directories(examples PRIVATE ${PROJECT_SOURCE_DIR}/examples)
target_link_libraries(examples PRIVATE hetero::level_zero hetero::mpi)
add_dependencies(examples soft_cuda soft_ze_exports)

foreach(example IN LISTS self_checking)
  add_test(NAME "example: ${example} on cpu" COMMAND examples ${example})
  add_test(NAME "example: ${example} on checked" COMMAND examples checked_${example})
endforeach()

set(examples $<TARGET_FILE:examples>)
foreach(backend cpu level_zero cuda checked)
  set(run ${HETERO_ON_SOFTWARE_DRIVER} ${HETERO_ON_SOFTWARE_CUDA} HETERO_BACKEND=${backend})
  foreach(example reference saxpy recipes gpu_service)
    add_test(NAME "example: ${example} on ${backend}" COMMAND ${run} ${examples} ${example})
  endforeach()
  add_test(NAME "example: pi on ${backend}" COMMAND ${run} bash -c
    [[output=$("$0" pi) && grep -F "// ${output:?}," "$1"]] ${examples} ${PROJECT_SOURCE_DIR}/examples/pi.cpp)
  add_test(NAME "example: count_lines on ${backend}" COMMAND ${run} bash -c
    [[output=$(seq 500000 | "$0" count_lines /dev/stdin) && grep -x 'lines: 500000' <<<"$output"]] ${examples})
endforeach()

foreach(example monte_carlo molecular_dynamics breadth_first query)
  hetero_add_run("example: ${example}" "" ${HETERO_ON_SOFTWARE_DRIVER} ${HETERO_ON_SOFTWARE_CUDA}
    bash ${CMAKE_CURRENT_SOURCE_DIR}/same_output.sh ${examples} ${example})
endforeach()

foreach(step first_kernel reduction hot_plate sales overlap find_a_bug)
  hetero_add_run("tutorial: ${step}" "" ${HETERO_ON_SOFTWARE_DRIVER} ${HETERO_ON_SOFTWARE_CUDA}
    bash ${CMAKE_CURRENT_SOURCE_DIR}/as_in_manual.sh ${PROJECT_SOURCE_DIR}/docs/tutorial.md
    bash ${CMAKE_CURRENT_SOURCE_DIR}/same_output.sh ${examples} ${step})
endforeach()
hetero_add_run("example: demo" "" ${HETERO_ON_SOFTWARE_DRIVER} ${HETERO_ON_SOFTWARE_CUDA} HETERO_BACKEND= ${examples} demo 64)

hetero_add_test_program(with_twins LONG with_twins.cpp)
target_include_directories(with_twins PRIVATE ${PROJECT_SOURCE_DIR}/examples)
target_link_libraries(with_twins PRIVATE hetero::level_zero hetero::mpi)
file(GLOB kernels CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/examples/*/kernels.hpp)
hetero_add_kernels(with_twins ${kernels})
add_dependencies(with_twins soft_cuda soft_ze_exports)
foreach(example conjugate_gradient k_means)
  hetero_add_run("example: ${example}" long ${HETERO_ON_SOFTWARE_DRIVER} ${HETERO_ON_SOFTWARE_CUDA}
    bash ${CMAKE_CURRENT_SOURCE_DIR}/with_twins.sh $<TARGET_FILE:with_twins> ${example})
endforeach()

add_test(NAME "example: count_lines" COMMAND bash ${CMAKE_CURRENT_SOURCE_DIR}/count_lines.sh ${examples} count_lines)
set_tests_properties("example: count_lines" PROPERTIES LABELS huge ENVIRONMENT HETERO_BACKEND=cpu)
add_test(NAME "the manual's snippets are in the examples" COMMAND ${CMAKE_COMMAND} -P tests/examples/snippets.cmake
  WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
add_test(NAME "the manual's links and messages exist" COMMAND python3 tests/examples/manual.py
  WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
