# The software driver, and the script that runs a program on it: ${HETERO_ON_SOFTWARE_DRIVER}.
find_package(OpenCL REQUIRED)
find_program(HETERO_SPIRV_VAL spirv-val REQUIRED)
find_program(HETERO_LLVM_SPIRV llvm-spirv-14 REQUIRED)

add_library(soft_ze SHARED
  control.cpp discovery.cpp engine.cpp events.cpp interface.cpp kernels.cpp lists.cpp memory.cpp
  program.cpp state.cpp transfers.cpp)
target_compile_features(soft_ze PUBLIC cxx_std_20)
target_compile_options(soft_ze PRIVATE -O1)
target_compile_definitions(soft_ze PRIVATE
  SOFT_ZE_SPIRV_VAL="${HETERO_SPIRV_VAL}" SOFT_ZE_LLVM_SPIRV="${HETERO_LLVM_SPIRV}")
target_include_directories(soft_ze SYSTEM PUBLIC ${HETERO_LEVEL_ZERO_INCLUDE_DIR})
target_link_libraries(soft_ze PRIVATE OpenCL::OpenCL Threads::Threads)
# Its thread outlives the loader's dlclose.
target_link_options(soft_ze PRIVATE LINKER:-z,nodelete)
set_target_properties(soft_ze PROPERTIES CXX_VISIBILITY_PRESET hidden UNITY_BUILD_BATCH_SIZE 0)

# The loader has functions of the same names as these exports, and calls them itself. In a library that tests link, they
# would take the place of the loader's own, and the loader would be bypassed.
add_library(soft_ze_exports MODULE exports.cpp)
target_compile_options(soft_ze_exports PRIVATE -O0)
target_link_libraries(soft_ze_exports PRIVATE soft_ze)

set(HETERO_ON_SOFTWARE_DRIVER ${PROJECT_BINARY_DIR}/on_software_driver CACHE INTERNAL "")
set_target_properties(soft_ze PROPERTIES LAUNCHER ${HETERO_ON_SOFTWARE_DRIVER})
hetero_add_script(${HETERO_ON_SOFTWARE_DRIVER} launch.sh.in)
