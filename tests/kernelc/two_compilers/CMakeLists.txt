# A user's project. ../two_compilers.sh builds it.
cmake_minimum_required(VERSION 3.25)
project(two_compilers CXX)
set(CMAKE_CXX_STANDARD 20)
include(${KERNELC}/add.cmake)

function(add_program name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;FLAGS")
  add_executable(${name} ${arg_SOURCES})
  target_compile_options(${name} PRIVATE ${arg_FLAGS})
  target_link_options(${name} PRIVATE ${arg_FLAGS})
  hetero_add_kernels(${name} kernels.cpp)
endfunction()

# The linker takes the first copy of an inline function that it meets.
add_program(gcc_first SOURCES main.cpp kernels.cpp)
add_program(clang_first SOURCES kernels.cpp main.cpp FLAGS -O2)
add_program(gcc_flags SOURCES main.cpp FLAGS -Werror -Wduplicated-cond -Wlogical-op -fconcepts-diagnostics-depth=2 -fno-gnu-unique
  -ftree-loop-vectorize -fipa-pta --param=max-inline-insns-auto=20 -fdiagnostics-color=never -fopt-info-vec=/dev/null -fcoroutines
  -fmax-errors=3 -fsanitize=bounds-strict)
add_program(whole_program SOURCES main.cpp other.cpp FLAGS -O2)
set_target_properties(whole_program PROPERTIES INTERPROCEDURAL_OPTIMIZATION ON UNITY_BUILD ON)
target_precompile_headers(whole_program PRIVATE shared.hpp)
add_program(thread_sanitizer SOURCES main.cpp FLAGS -fsanitize=thread)
add_program(other_sanitizers SOURCES main.cpp FLAGS -fsanitize=address,undefined)
add_program(coverage SOURCES main.cpp FLAGS --coverage)
add_program(cached SOURCES main.cpp)
set_property(TARGET cached PROPERTY CXX_COMPILER_LAUNCHER ccache)

foreach(refused shared_closure openmp)
  add_library(${refused} OBJECT EXCLUDE_FROM_ALL ${CMAKE_BINARY_DIR}/${refused}.cpp)
  target_compile_options(${refused} PRIVATE -fopenmp)
  hetero_add_kernels(${refused})
endforeach()
