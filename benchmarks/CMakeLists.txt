find_package(benchmark REQUIRED)
find_package(OpenMP REQUIRED)
find_package(OpenCL REQUIRED)
find_package(TBB REQUIRED)

add_library(bench_harness OBJECT harness.cpp report.cpp)
target_link_libraries(bench_harness PUBLIC hetero::hetero benchmark::benchmark)

hetero_add_program(hetero_bench_core main.cpp core_memory.cpp core_kernels.cpp)
target_link_libraries(hetero_bench_core PRIVATE bench_harness OpenMP::OpenMP_CXX OpenCL::OpenCL TBB::tbb)

hetero_add_program(hetero_bench_checked main.cpp checked.cpp)
target_link_libraries(hetero_bench_checked PRIVATE bench_harness)

hetero_add_program(hetero_bench_stream main.cpp stream.cpp)
hetero_add_kernels(hetero_bench_stream stream_kernels.hpp)
target_link_libraries(hetero_bench_stream PRIVATE bench_harness OpenMP::OpenMP_CXX OpenCL::OpenCL)

if(NOT TARGET soft_ze)
  add_subdirectory(${PROJECT_SOURCE_DIR}/tests/level_zero/driver software_driver)
endif()
find_library(HETERO_ZE_LOADER ze_loader REQUIRED)
hetero_add_program(level_zero_bench main.cpp level_zero.cpp)
target_link_libraries(level_zero_bench PRIVATE bench_harness hetero::level_zero ${HETERO_ZE_LOADER})
hetero_add_script(${CMAKE_CURRENT_BINARY_DIR}/hetero_bench_level_zero level_zero.sh.in)

hetero_add_program(hetero_bench_dpa main.cpp dpa.cpp)
target_link_libraries(hetero_bench_dpa PRIVATE bench_harness TBB::tbb)

hetero_add_program(dma_bench dma.cpp)
target_link_libraries(dma_bench PRIVATE bench_harness hetero::mpi)
hetero_add_script(${CMAKE_CURRENT_BINARY_DIR}/hetero_bench_dma dma.sh.in)

hetero_add_program(alltoall_bench alltoall.cpp)
target_link_libraries(alltoall_bench PRIVATE bench_harness hetero::mpi)
hetero_add_script(${CMAKE_CURRENT_BINARY_DIR}/hetero_bench_mpi alltoall.sh.in)
