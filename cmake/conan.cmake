# What Conan's generated package lacks of our own.
set_property(TARGET hetero::hetero PROPERTY INTERFACE_COMPILE_FEATURES cxx_std_20)
include("${CMAKE_CURRENT_LIST_DIR}/../tools/kernelc/add.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/compiled/add.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/algorithm/add.cmake")
