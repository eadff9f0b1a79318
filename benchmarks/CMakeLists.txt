find_package(benchmark REQUIRED)
find_package(OpenMP REQUIRED)
find_package(OpenCL REQUIRED)
find_package(TBB REQUIRED)

add_library(bench_harness OBJECT harness.cpp report.cpp)
target_link_libraries(bench_harness PUBLIC hetero::hetero benchmark::benchmark)

hetero_add_program(hetero_bench_core main.cpp core_memory.cpp core_kernels.cpp)
target_link_libraries(hetero_bench_core PRIVATE bench_harness OpenMP::OpenMP_CXX OpenCL::OpenCL TBB::tbb)
