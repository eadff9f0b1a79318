# A user's project, whose kernels are in a static library. ../kernels.sh changes it and builds it again.
cmake_minimum_required(VERSION 3.25)
project(kernels CXX)
find_package(hetero 0.1 REQUIRED)

add_library(kernels STATIC)
target_link_libraries(kernels PUBLIC hetero::hetero)
target_include_directories(kernels PRIVATE device)
target_compile_definitions(kernels PRIVATE "TENS=(2 + 2)")
target_compile_options(kernels PRIVATE -Wall "SHELL:-D IN_OPTIONS=1000")
hetero_add_kernels(kernels kernels.hpp ${MORE_KERNELS})
string(APPEND CMAKE_CXX_FLAGS " -DLATE=50000")

add_executable(app main.cpp)
target_link_libraries(app PRIVATE kernels)
