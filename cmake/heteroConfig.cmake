include(CMakeFindDependencyMacro)
find_dependency(Threads)
find_dependency(Microsoft.GSL 4 CONFIG)

include("${CMAKE_CURRENT_LIST_DIR}/heteroTargets.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/kernelc/add.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/cuda.cmake")
# A package that was made without one of these options lacks its file.
include("${CMAKE_CURRENT_LIST_DIR}/level_zero.cmake" OPTIONAL)
include("${CMAKE_CURRENT_LIST_DIR}/mpi.cmake" OPTIONAL)
include("${CMAKE_CURRENT_LIST_DIR}/compiled/add.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/algorithm/add.cmake")

foreach(hetero_component IN LISTS hetero_FIND_COMPONENTS)
  if(TARGET hetero::${hetero_component})
    set(hetero_${hetero_component}_FOUND TRUE)
  elseif(hetero_FIND_REQUIRED_${hetero_component})
    set(hetero_FOUND FALSE)
    string(CONCAT hetero_NOT_FOUND_MESSAGE "There is no hetero::${hetero_component}. The components are algorithm; "
      "compiled; cuda; level_zero, which needs the Level Zero headers; and mpi, which needs MPI. Those two also need "
      "their options in the package.")
  endif()
endforeach()
