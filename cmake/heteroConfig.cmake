include(CMakeFindDependencyMacro)
find_dependency(Threads)
find_dependency(Microsoft.GSL 4 CONFIG)

include("${CMAKE_CURRENT_LIST_DIR}/heteroTargets.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/level_zero.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/mpi.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/kernels/add.cmake")
