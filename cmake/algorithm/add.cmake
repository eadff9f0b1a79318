# Defines hetero::algorithm: the algorithms' code for GPUs, as an archive that is built only if something links it.
if(NOT CMAKE_CXX_COMPILER_LOADED OR TARGET hetero::algorithm)
  return()
endif()

if(NOT TARGET hetero_algorithm)
  add_library(hetero_algorithm STATIC EXCLUDE_FROM_ALL)
  target_link_libraries(hetero_algorithm PRIVATE hetero::hetero)
  set_target_properties(hetero_algorithm PROPERTIES POSITION_INDEPENDENT_CODE ON)
  target_compile_definitions(hetero_algorithm PRIVATE HETERO_DETAIL_NO_LOOPS)
  _hetero_add_kernels(hetero_algorithm BUILD ${CMAKE_CURRENT_LIST_DIR}/kernels.hpp)
endif()
# Imported, and not an alias, so that a user's library that links it can be exported.
add_library(hetero::algorithm INTERFACE IMPORTED ${hetero_import_scope})
set_property(TARGET hetero::algorithm PROPERTY INTERFACE_LINK_LIBRARIES hetero_algorithm hetero::hetero)
