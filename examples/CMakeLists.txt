hetero_add_program(count_lines count_lines.cpp)
hetero_add_kernels(count_lines count_lines.hpp)
hetero_add_program(saxpy saxpy.cpp)
hetero_add_kernels(saxpy saxpy.hpp)

# These take no arguments, and check their own results.
set(examples scale guide offload_guide stencil ping_pong initiator_target block_device checking)
foreach(example IN LISTS examples)
  hetero_add_program(${example} ${example}.cpp)
endforeach()
set(hetero_self_checking_examples ${examples} PARENT_SCOPE)

if(TARGET hetero::level_zero)
  hetero_add_program(level_zero_example level_zero.cpp)
  foreach(example count_lines saxpy level_zero_example)
    target_link_libraries(${example} PRIVATE hetero::level_zero)
  endforeach()
endif()

if(TARGET hetero::mpi)
  hetero_add_program(all_to_all all_to_all.cpp)
  target_link_libraries(all_to_all PRIVATE hetero::mpi $<TARGET_NAME_IF_EXISTS:hetero::level_zero>)
endif()
