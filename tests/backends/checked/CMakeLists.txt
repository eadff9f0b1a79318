hetero_add_tests(checked arguments.cpp hazards.cpp memory.cpp model.cpp scheduling.cpp races.cpp pointers.cpp)
