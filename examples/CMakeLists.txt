hetero_add_program(count_lines count_lines.cpp)
hetero_add_program(scale scale.cpp)
hetero_add_program(guide guide.cpp)
hetero_add_program(stencil stencil.cpp)

if(TARGET hetero::level_zero)
  hetero_add_program(level_zero_example level_zero.cpp)
  target_link_libraries(level_zero_example PRIVATE hetero::level_zero)
endif()
