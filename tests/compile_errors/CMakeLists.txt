# hetero_add_compile_errors(file) makes a test of each line `#if defined(CASE)  // words` or `#elif ...` in the file.
# The build compiles the file with no case chosen, so a test cannot pass on some other error.
function(hetero_add_compile_errors file)
  cmake_path(ABSOLUTE_PATH file)
  cmake_path(GET file STEM stem)
  set(target compile_errors_${stem})
  add_library(${target} OBJECT ${file})
  target_link_libraries(${target} PRIVATE hetero::hetero ${ARGN})
  target_compile_options(${target} PRIVATE -O0)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${file})

  file(STRINGS ${file} cases REGEX "^#(el)?if defined")
  foreach(case IN LISTS cases)
    string(REGEX MATCH "defined\\(([A-Z_]+)\\) +// (.+)" match "${case}")
    add_test(NAME "does not compile: ${CMAKE_MATCH_1}"
      COMMAND ${CMAKE_COMMAND} "-DWORDS=${CMAKE_MATCH_2}"
        "-DCOMPILE=${CMAKE_CXX_COMPILER};-std=c++20;-fsyntax-only;-D${CMAKE_MATCH_1};${file}"
        "-DINCLUDES=$<TARGET_PROPERTY:${target},INCLUDE_DIRECTORIES>"
        -P ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/expect_error.cmake)
    set_tests_properties("does not compile: ${CMAKE_MATCH_1}" PROPERTIES LABELS build)
  endforeach()
endfunction()

hetero_add_compile_errors(cases.cpp)
hetero_add_compile_errors(dpa_cases.cpp)
