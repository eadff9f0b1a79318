# The headers and the examples are held to this warning; drivers' structs and fixtures are not.
add_compile_options(-Wno-missing-field-initializers)

find_package(benchmark REQUIRED)
find_package(OpenMP REQUIRED)
find_package(OpenCL REQUIRED)
find_package(TBB REQUIRED)
find_path(HETERO_IPS4O ips4o.hpp REQUIRED)

add_library(bench_harness OBJECT flags.cpp harness.cpp rows.cpp)
target_link_libraries(bench_harness PUBLIC hetero::level_zero benchmark::benchmark)

hetero_add_program(hetero-bench main.cpp memory.cpp launch.cpp stream.cpp dpa.cpp growth.cpp checked.cpp
  level_zero.cpp cuda.cpp nvcc.cpp everyday.cpp compute.cpp sort.cpp twins.cpp)
hetero_add_kernels(hetero-bench kernels.hpp)
target_link_libraries(hetero-bench PRIVATE bench_harness hetero::algorithm OpenMP::OpenMP_CXX OpenCL::OpenCL TBB::tbb
  atomic) # for IPS4o
# The parallel sort of libstdc++ 12, which the query's twin uses, has a deprecated base class.
target_compile_options(hetero-bench PRIVATE $<$<CXX_COMPILER_ID:Clang>:-Wno-deprecated-declarations>)

hetero_add_program(hetero-bench-mpi mpi_main.cpp dma.cpp alltoall.cpp calls.cpp)
target_compile_options(hetero-bench-mpi PRIVATE -fopenmp-simd)
target_link_libraries(hetero-bench-mpi PRIVATE bench_harness hetero::mpi)

install(TARGETS hetero-bench hetero-bench-mpi COMPONENT benchmarks)
install(PROGRAMS plot.py RENAME hetero-bench-plot TYPE BIN COMPONENT benchmarks)

# all.sh times Level Zero's appends on it.
if(NOT TARGET soft_ze)
  add_subdirectory(${PROJECT_SOURCE_DIR}/tests/backends/level_zero/driver software_driver)
endif()

# The peers that need NVIDIA's compiler. hetero-bench has their rows if it finds this library beside itself.
find_program(HETERO_NVCC nvcc DOC "NVIDIA's compiler, for the peers of the CUDA backend")
if(HETERO_NVCC)
  add_custom_command(OUTPUT libnvcc_peers.so DEPENDS nvcc_peers.cu VERBATIM
    COMMAND ${HETERO_NVCC} -O3 -std=c++17 -ccbin ${CMAKE_CXX_COMPILER} -gencode arch=compute_75,code=compute_75 -shared
      -Xcompiler -fPIC ${CMAKE_CURRENT_SOURCE_DIR}/nvcc_peers.cu -o libnvcc_peers.so)
  add_custom_target(nvcc_peers ALL DEPENDS libnvcc_peers.so)
endif()
set_target_properties(hetero-bench PROPERTIES BUILD_RPATH $ORIGIN)
