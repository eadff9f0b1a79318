# The headers and the examples are held to this warning; drivers' structs and fixtures are not.
add_compile_options(-Wno-missing-field-initializers)

find_package(benchmark REQUIRED)
find_package(OpenMP REQUIRED)
find_package(OpenCL REQUIRED)
find_package(TBB REQUIRED)
find_path(HETERO_IPS4O ips4o.hpp REQUIRED)
find_path(HETERO_THRUST thrust/scan.h REQUIRED)
find_library(HETERO_HIGHWAY hwy_contrib REQUIRED)

add_library(bench_harness OBJECT flags.cpp harness.cpp rows.cpp)
target_link_libraries(bench_harness PUBLIC hetero::level_zero benchmark::benchmark)

# Each peer is at its best. As an archive they come last to the linker, so our side keeps its own inline functions.
set(HETERO_PEER_ARCH native CACHE STRING "The -march of the benchmarks' peers")
add_library(bench_peers STATIC peers/openmp.cpp peers/twins.cpp peers/examples.cpp peers/libraries.cpp peers/algorithms.cpp)
set_target_properties(bench_peers PROPERTIES UNITY_BUILD OFF)
target_compile_features(bench_peers PRIVATE cxx_std_20)
target_compile_options(bench_peers PRIVATE -O3 -march=${HETERO_PEER_ARCH}
  $<$<STREQUAL:${CMAKE_SYSTEM_PROCESSOR},x86_64>:-mprefer-vector-width=512>
  # The parallel sort of libstdc++ 12, which the query's twin uses, has a deprecated base class.
  $<$<CXX_COMPILER_ID:Clang>:-Wno-deprecated-declarations>)
set_source_files_properties(peers/openmp.cpp peers/twins.cpp peers/examples.cpp PROPERTIES COMPILE_OPTIONS "-ffast-math;-funroll-loops")
target_link_libraries(bench_peers PRIVATE OpenMP::OpenMP_CXX TBB::tbb hetero::hetero ${HETERO_HIGHWAY} atomic) # the last is for IPS4o

# Debian 12's Kokkos has no OpenMP backend. Set Kokkos_ROOT to use another.
find_package(Kokkos 4 QUIET)
if(Kokkos_FOUND AND "OPENMP" IN_LIST Kokkos_DEVICES)
  target_sources(bench_peers PRIVATE peers/kokkos.cpp)
  target_link_libraries(bench_peers PRIVATE Kokkos::kokkos)
  target_compile_definitions(bench_peers INTERFACE BENCH_WITH_KOKKOS)
endif()

hetero_add_program(hetero-bench main.cpp memory.cpp launch.cpp stream.cpp dpa.cpp growth.cpp checked.cpp
  level_zero.cpp cuda.cpp nvcc.cpp everyday.cpp compute.cpp sort.cpp twins.cpp loops.cpp no_plugin.cpp)
hetero_add_kernels(hetero-bench kernels.hpp loops.cpp algorithms.cpp examples.cpp ../examples/conjugate_gradient/kernels.hpp
  ../examples/k_means/kernels.hpp)
target_link_libraries(hetero-bench PRIVATE bench_harness bench_peers hetero::algorithm OpenMP::OpenMP_CXX OpenCL::OpenCL
  TBB::tbb)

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
  # CUB is tuned for each.
  set(generations 75 80 90)
  list(TRANSFORM generations REPLACE "^(.+)$" "--generate-code=arch=compute_\\1,code=compute_\\1")
  add_custom_command(OUTPUT libnvcc_peers.so DEPENDS nvcc_peers.cu nvcc_kernels.cu VERBATIM
    COMMAND ${HETERO_NVCC} -O3 -std=c++17 -ccbin ${CMAKE_CXX_COMPILER} ${generations} -shared
      -Xcompiler -fPIC ${CMAKE_CURRENT_SOURCE_DIR}/nvcc_peers.cu -o libnvcc_peers.so)
  add_custom_target(nvcc_peers ALL DEPENDS libnvcc_peers.so)
endif()
set_target_properties(hetero-bench PROPERTIES BUILD_RPATH $ORIGIN)
