# Defines hetero::compiled: the code that is not a template, as an archive that is built only if something links it.
# The installed package runs this too, so the archive always has the compiler and the flags of the project that uses it.
if(NOT CMAKE_CXX_COMPILER_LOADED OR TARGET hetero::compiled)
  return()
endif()

# Functions keep the policies that they were defined under, whatever the caller's.
cmake_policy(PUSH)
cmake_policy(VERSION 3.25)

function(_hetero_add_archive)
  set(sources strings.cpp core.cpp checked.cpp dma.cpp dpa.cpp gpu.cpp cuda.cpp auto.cpp)
  list(TRANSFORM sources PREPEND ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/)
  add_library(hetero_compiled STATIC EXCLUDE_FROM_ALL ${sources})
  target_compile_definitions(hetero_compiled PUBLIC HETERO_COMPILED)
  target_link_libraries(hetero_compiled PRIVATE hetero::hetero)
  # Without this, position-independent code could inline none of its own functions.
  target_compile_options(hetero_compiled PRIVATE -fno-semantic-interposition)
  # Each part stays an object of its own, so that a program links only those that it calls.
  set_target_properties(hetero_compiled PROPERTIES POSITION_INDEPENDENT_CODE ON UNITY_BUILD OFF)

  # These parts take the headers of their dependency, and leave linking it to the programs that use them.
  foreach(part level_zero mpi)
    if(TARGET hetero::${part})
      target_sources(hetero_compiled PRIVATE ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/${part}.cpp)
      target_include_directories(hetero_compiled SYSTEM PRIVATE
        $<TARGET_PROPERTY:hetero::${part},INTERFACE_INCLUDE_DIRECTORIES>)
      target_compile_definitions(hetero_compiled PRIVATE $<TARGET_PROPERTY:hetero::${part},INTERFACE_COMPILE_DEFINITIONS>)
      target_compile_options(hetero_compiled PRIVATE $<TARGET_PROPERTY:hetero::${part},INTERFACE_COMPILE_OPTIONS>)
      string(TOUPPER HETERO_COMPILED_${part} definition)
      target_compile_definitions(hetero_compiled PUBLIC ${definition})
    endif()
  endforeach()
endfunction()

cmake_policy(POP)

if(NOT TARGET hetero_compiled)
  _hetero_add_archive()
endif()
# Imported, and not an alias, so that a user's library that links it can be exported.
add_library(hetero::compiled INTERFACE IMPORTED ${hetero_import_scope})
set_property(TARGET hetero::compiled PROPERTY INTERFACE_LINK_LIBRARIES hetero_compiled hetero::hetero)
