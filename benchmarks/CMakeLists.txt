# The headers and the examples are held to this warning; drivers' structs and fixtures are not.
add_compile_options(-Wno-missing-field-initializers)

find_package(benchmark REQUIRED)
find_package(OpenMP REQUIRED)
find_package(OpenCL REQUIRED)
find_package(TBB REQUIRED)
find_library(HETERO_ZE_LOADER ze_loader REQUIRED)

add_library(bench_harness OBJECT flags.cpp harness.cpp rows.cpp)
target_link_libraries(bench_harness PUBLIC hetero::level_zero benchmark::benchmark)

hetero_add_program(hetero-bench main.cpp memory.cpp launch.cpp stream.cpp dpa.cpp growth.cpp checked.cpp
  level_zero.cpp)
hetero_add_kernels(hetero-bench kernels.hpp)
target_link_libraries(hetero-bench PRIVATE bench_harness OpenMP::OpenMP_CXX OpenCL::OpenCL TBB::tbb ${HETERO_ZE_LOADER})

hetero_add_program(hetero-bench-mpi mpi_main.cpp dma.cpp alltoall.cpp)
target_link_libraries(hetero-bench-mpi PRIVATE bench_harness hetero::mpi)

install(TARGETS hetero-bench hetero-bench-mpi COMPONENT benchmarks)
install(PROGRAMS plot.py RENAME hetero-bench-plot TYPE BIN COMPONENT benchmarks)

# all.sh times Level Zero's appends on it.
if(NOT TARGET soft_ze)
  add_subdirectory(${PROJECT_SOURCE_DIR}/tests/backends/level_zero/driver software_driver)
endif()
