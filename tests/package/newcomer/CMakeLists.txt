# A program that links every optional target. Each route's project can add this folder.
add_executable(newcomer main.cpp)
target_link_libraries(newcomer PRIVATE hetero::algorithm hetero::compiled hetero::cuda hetero::level_zero hetero::mpi)
hetero_add_kernels(newcomer kernels.hpp)

enable_testing()
foreach(seed RANGE 1 8)
  add_test(NAME checked_${seed} COMMAND newcomer)
  set_tests_properties(checked_${seed} PROPERTIES ENVIRONMENT "HETERO_BACKEND=checked;HETERO_SEED=${seed}")
endforeach()
