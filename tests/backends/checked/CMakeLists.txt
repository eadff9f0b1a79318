hetero_add_conformance(checked backends/checked/rig.hpp WITHOUT_HUGE ../../conformance/host_kernels.cpp arguments.cpp hazards.cpp memory.cpp
  model.cpp scheduling.cpp races.cpp)
