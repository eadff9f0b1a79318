# Sets `variable` to the compiler, with the include directories and definitions of `target`.
function(compiler_for variable target)
  set(${variable} ${CMAKE_CXX_COMPILER} -std=c++20
    "-I$<JOIN:$<TARGET_PROPERTY:${target},INCLUDE_DIRECTORIES>,$<SEMICOLON>-I>"
    "-D$<JOIN:$<TARGET_PROPERTY:${target},COMPILE_DEFINITIONS>,$<SEMICOLON>-D>" PARENT_SCOPE)
endfunction()

# hetero_add_compile_errors(file) makes a test of each line `#if defined(CASE)  // words` or `#elif ...` in the file.
# One more compiles the file with no case chosen, so that the others cannot pass on some other error.
function(hetero_add_compile_errors file)
  cmake_path(ABSOLUTE_PATH file)
  cmake_path(GET file STEM stem)
  # It is never built: it finds the flags, and shows the file to clang-tidy.
  set(target compile_errors_${stem})
  add_library(${target} OBJECT EXCLUDE_FROM_ALL ${file})
  target_link_libraries(${target} PRIVATE hetero::compiled ${ARGN})
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${file})

  compiler_for(compile ${target})
  list(APPEND compile -fsyntax-only -fmax-errors=1 ${precompiled} ${file})
  add_test(NAME "compiles with no mistake: ${stem}" COMMAND ${compile} COMMAND_EXPAND_LISTS)
  set_tests_properties("compiles with no mistake: ${stem}" PROPERTIES LABELS build)

  file(STRINGS ${file} cases REGEX "^#(el)?if defined")
  foreach(case IN LISTS cases)
    string(REGEX MATCH "defined\\(([A-Z_]+)\\) +// (.+)" match "${case}")
    add_test(NAME "does not compile: ${CMAKE_MATCH_1}"
      COMMAND ${CMAKE_COMMAND} "-DWORDS=${CMAKE_MATCH_2}" "-DCOMPILE=${compile};-D${CMAKE_MATCH_1}"
        -P ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/expect_error.cmake)
    set_tests_properties("does not compile: ${CMAKE_MATCH_1}" PROPERTIES LABELS build)
  endforeach()
endfunction()

# Each case would otherwise spend a second or two on the same headers.
set(headers ${CMAKE_CURRENT_BINARY_DIR}/precompiled.hpp)
file(CONFIGURE OUTPUT ${headers} CONTENT "#include <hetero/algorithm.hpp>\n#include <hetero/dpa.hpp>\n#include <hetero/kernel.hpp>\n")
compiler_for(compile compile_errors_cases)
add_custom_command(OUTPUT ${headers}.gch DEPENDS ${headers} DEPFILE ${headers}.d COMMAND_EXPAND_LISTS VERBATIM
  COMMAND ${compile} -x c++-header ${headers} -MD -MF ${headers}.d -o ${headers}.gch)
add_custom_target(compile_errors_headers ALL DEPENDS ${headers}.gch)

set(precompiled -include ${headers})
hetero_add_compile_errors(cases.cpp)
hetero_add_compile_errors(dpa_cases.cpp)

add_test(NAME "BasicManager needs no header of Level Zero" COMMAND_EXPAND_LISTS
  COMMAND bash -c [[headers=$("$@") && ! grep ze_api.h <<<"$headers"]] - ${compile} -UHETERO_COMPILED -M
    -include hetero/hetero.hpp -include hetero/compat/basic_manager.hpp -x c++ /dev/null)
