cmake_minimum_required(VERSION 3.25)
project(hetero VERSION 0.1.0 LANGUAGES CXX DESCRIPTION "Heterogeneous memory and offload for C++20")

option(HETERO_BUILD_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(HETERO_BUILD_EXAMPLES "Build the examples" ${PROJECT_IS_TOP_LEVEL})
option(HETERO_BUILD_BENCHMARKS "Build the benchmarks" OFF)
option(HETERO_INSTALL "Install the headers and the CMake package" ON)

include(GNUInstallDirs)
include(cmake/dependencies.cmake)

add_library(hetero INTERFACE)
add_library(hetero::hetero ALIAS hetero)
target_compile_features(hetero INTERFACE cxx_std_20)
target_include_directories(hetero INTERFACE
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
  $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_link_libraries(hetero INTERFACE Microsoft.GSL::GSL Threads::Threads)

set(hetero_import_scope GLOBAL)
include(cmake/level_zero.cmake)
include(cmake/mpi.cmake)
include(cmake/kernels/add.cmake)

if(HETERO_INSTALL)
  include(cmake/install.cmake)
endif()

if(HETERO_BUILD_TESTS OR HETERO_BUILD_EXAMPLES OR HETERO_BUILD_BENCHMARKS)
  include(cmake/programs.cmake)
endif()
if(HETERO_BUILD_EXAMPLES OR HETERO_BUILD_TESTS)
  add_subdirectory(examples)
endif()
if(HETERO_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
if(HETERO_BUILD_BENCHMARKS)
  add_subdirectory(benchmarks)
endif()
