cmake_minimum_required(VERSION 3.25)
project(nested CXX)

add_subdirectory(hetero)

add_executable(app pi.cpp)
target_link_libraries(app PRIVATE hetero::compiled hetero::level_zero)
hetero_add_kernels(app)

if(EVERY_TARGET)
  add_subdirectory(newcomer)
endif()
