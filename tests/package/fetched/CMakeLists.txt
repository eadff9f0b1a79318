cmake_minimum_required(VERSION 3.25)
project(fetched CXX)

include(FetchContent)
FetchContent_Declare(hetero GIT_REPOSITORY ${HETERO_REPOSITORY} GIT_TAG main)
FetchContent_MakeAvailable(hetero)

add_executable(app pi.cpp)
target_link_libraries(app PRIVATE hetero::hetero)
hetero_add_kernels(app pi.cpp)

if(EVERY_TARGET)
  add_subdirectory(newcomer)
endif()
