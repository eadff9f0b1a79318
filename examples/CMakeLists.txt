hetero_add_program(count_lines count_lines.cpp)
hetero_add_program(scale scale.cpp)
hetero_add_program(guide guide.cpp)
hetero_add_program(stencil stencil.cpp)
