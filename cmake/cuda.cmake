# Defines hetero::cuda. It needs nothing of NVIDIA's: the driver is opened at run time. The installed package runs this too.
if(NOT TARGET hetero::cuda)
  add_library(hetero::cuda INTERFACE IMPORTED ${hetero_import_scope})
  target_link_libraries(hetero::cuda INTERFACE hetero::hetero)
endif()
