# Defines hetero::mpi where MPI is found. The installed package runs this too.
find_package(MPI QUIET COMPONENTS CXX GLOBAL)

# CMake defines its target even where it finds nothing.
if(MPI_FOUND AND TARGET MPI::MPI_CXX AND NOT TARGET hetero::mpi)
  add_library(hetero::mpi INTERFACE IMPORTED ${hetero_import_scope})
  target_link_libraries(hetero::mpi INTERFACE hetero::hetero MPI::MPI_CXX)
endif()
