find_package(OpenCL REQUIRED)
find_program(HETERO_SPIRV_VAL spirv-val REQUIRED)

add_library(soft_ze SHARED
  control.cpp discovery.cpp engine.cpp events.cpp exports.cpp interface.cpp kernels.cpp lists.cpp memory.cpp
  program.cpp state.cpp transfers.cpp)
target_compile_features(soft_ze PUBLIC cxx_std_20)
target_compile_definitions(soft_ze PRIVATE
  SOFT_ZE_SPIRV_VAL="${HETERO_SPIRV_VAL}" SOFT_ZE_LLVM_SPIRV="${HETERO_LLVM_SPIRV}")
target_include_directories(soft_ze SYSTEM PUBLIC ${HETERO_LEVEL_ZERO_INCLUDE_DIR})
target_link_libraries(soft_ze PRIVATE OpenCL::OpenCL Threads::Threads)
# Its thread outlives the loader's dlclose.
target_link_options(soft_ze PRIVATE LINKER:-z,nodelete)
set_target_properties(soft_ze PROPERTIES CXX_VISIBILITY_PRESET hidden UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
