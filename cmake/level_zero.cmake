# Defines hetero::level_zero where the Level Zero headers are found. It links no loader: that is opened at run time.
# The installed package runs this too, since the headers may be on the consumer's machine alone.
find_path(HETERO_LEVEL_ZERO_INCLUDE_DIR level_zero/ze_api.h DOC "The folder that holds level_zero/ze_api.h")

if(HETERO_LEVEL_ZERO_INCLUDE_DIR AND NOT TARGET hetero::level_zero)
  add_library(hetero::level_zero INTERFACE IMPORTED ${hetero_import_scope})
  target_include_directories(hetero::level_zero INTERFACE ${HETERO_LEVEL_ZERO_INCLUDE_DIR})
  target_link_libraries(hetero::level_zero INTERFACE hetero::hetero)
endif()
