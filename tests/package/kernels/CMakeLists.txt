# A user's project, with a library of each kind whose header launches kernels. ../kernels.sh changes it and builds it again.
cmake_minimum_required(VERSION 3.25)
project(kernels CXX)
find_package(hetero 0.1 REQUIRED)

foreach(kind STATIC SHARED INTERFACE)
  add_library(library_${kind} ${kind})
  set(scope PUBLIC)
  if(kind STREQUAL "INTERFACE")
    set(scope INTERFACE)
  endif()
  target_link_libraries(library_${kind} ${scope} hetero::compiled)
  target_include_directories(library_${kind} ${scope} device)
  target_compile_definitions(library_${kind} ${scope} "TENS=(2 + 2)")
  target_compile_options(library_${kind} ${scope} -Wall "SHELL:-D IN_OPTIONS=1000")
  hetero_add_kernels(library_${kind} kernels.hpp ${MORE_KERNELS})

  # The user's compiler builds the first of these files, and the kernel compiler the second.
  add_executable(app_${kind} main.cpp lambda.cpp)
  target_link_libraries(app_${kind} PRIVATE library_${kind})
  hetero_add_kernels(app_${kind} lambda.cpp)
endforeach()
string(APPEND CMAKE_CXX_FLAGS " -DLATE=50000")
