cmake_minimum_required(VERSION 3.25)
project(installed CXX)
add_executable(app pi.cpp)

find_package(hetero REQUIRED)
target_link_libraries(app PRIVATE hetero::hetero)
hetero_add_kernels(app)  # for GPUs; on Debian, needs clang-19 llvm-19-dev spirv-headers

if(WITH_OPTIONS)
  find_package(hetero REQUIRED COMPONENTS level_zero mpi)
  add_executable(all_to_all all_to_all.cpp)
  target_link_libraries(all_to_all PRIVATE hetero::cuda hetero::level_zero hetero::mpi)
elseif(DEFINED WITH_OPTIONS AND (TARGET hetero::level_zero OR TARGET hetero::mpi))
  message(FATAL_ERROR "The package has a target whose option is off.")
endif()

if(WITH_OPTIONS AND EVERY_TARGET)
  add_subdirectory(newcomer)
  # The programs then share one build of the library.
  target_link_libraries(app PRIVATE hetero::compiled)
  target_link_libraries(all_to_all PRIVATE hetero::compiled)
elseif(WITH_OPTIONS)
  # CMake still has to find each target and source that it needs.
  add_subdirectory(newcomer unbuilt EXCLUDE_FROM_ALL)
endif()
