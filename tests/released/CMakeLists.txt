# Programs written against the first release, which between them use every call that it documents. They never change.
foreach(program core dispatch level_zero mpi offload)
  hetero_add_test_program(released_${program} ${program}.cpp)
endforeach()
hetero_add_kernels(released_dispatch kernels.hpp)
target_link_libraries(released_dispatch PRIVATE hetero::level_zero)
target_link_libraries(released_level_zero PRIVATE hetero::level_zero ${HETERO_ZE_LOADER})
target_link_libraries(released_mpi PRIVATE hetero::mpi)
add_dependencies(released_dispatch soft_ze_exports)
add_dependencies(released_level_zero soft_ze_exports level_zero_kernels)

add_test(NAME released/core COMMAND released_core)
add_test(NAME released/offload COMMAND released_offload)
foreach(backend cpu checked level_zero)
  add_test(NAME "released/dispatch on ${backend}"
    COMMAND ${HETERO_ON_SOFTWARE_DRIVER} HETERO_BACKEND=${backend} $<TARGET_FILE:released_dispatch>)
endforeach()
add_test(NAME released/level_zero COMMAND ${HETERO_ON_SOFTWARE_DRIVER} $<TARGET_FILE:released_level_zero>
  ${PROJECT_BINARY_DIR}/tests/backends/level_zero/kernels/basic.spv)
add_test(NAME released/mpi COMMAND ${PROJECT_SOURCE_DIR}/cmake/mpirun.sh -n 2 $<TARGET_FILE:released_mpi>)
set_tests_properties(released/mpi PROPERTIES PROCESSORS 2)
