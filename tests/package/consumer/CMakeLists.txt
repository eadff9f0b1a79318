# A user's project, which finds hetero by the ROUTE that it is told.
cmake_minimum_required(VERSION 3.25)
project(consumer CXX)

if(ROUTE STREQUAL "find_package")
  find_package(hetero 0.1 REQUIRED)
elseif(ROUTE STREQUAL "add_subdirectory")
  add_subdirectory(${HETERO} hetero)
else()
  include(FetchContent)
  FetchContent_Declare(hetero URL ${HETERO_ARCHIVE})
  FetchContent_MakeAvailable(hetero)
endif()

get_target_property(options hetero::hetero INTERFACE_COMPILE_OPTIONS)
if(options OR TARGET units OR TARGET count_lines)
  message(FATAL_ERROR "A consumer must get none of hetero's flags or programs.")
endif()

add_executable(consumer ${HETERO}/examples/scale.cpp)
target_link_libraries(consumer PRIVATE hetero::hetero)

if(NOT TARGET hetero::level_zero)
  message(FATAL_ERROR "A consumer that has the Level Zero headers must get hetero::level_zero.")
endif()
