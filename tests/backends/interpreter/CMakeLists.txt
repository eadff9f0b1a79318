# Each software driver gets its own hidden copy.
add_library(soft_gpu STATIC compute.cpp costs.cpp ptx.cpp run.cpp spirv.cpp)
target_compile_features(soft_gpu PUBLIC cxx_std_20)
target_link_libraries(soft_gpu PRIVATE Threads::Threads)
# A multiply and an add that a module keeps apart must stay so.
target_compile_options(soft_gpu PRIVATE -O2 -ffp-contract=off -Wno-missing-field-initializers)
set_target_properties(soft_gpu PROPERTIES POSITION_INDEPENDENT_CODE ON CXX_VISIBILITY_PRESET hidden)
