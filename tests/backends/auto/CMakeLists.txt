# Catch2's discovery starts each test case through this. Auto finds two CUDA devices there, and the CPU.
set(CMAKE_CROSSCOMPILING_EMULATOR ${HETERO_ON_SOFTWARE_CUDA} ZE_ENABLE_ALT_DRIVERS=libabsent.so)

# The suite links no software driver, so the same program runs on real devices.
hetero_add_conformance(conformance_auto backends/auto/rig.hpp)
target_link_libraries(conformance_auto PRIVATE portable_kernels)
add_dependencies(conformance_auto soft_cuda soft_ze_exports)

set(suite $<TARGET_FILE:conformance_auto> ~[huge])
add_test(NAME "auto/conformance on CUDA beside Level Zero" COMMAND ${HETERO_ON_SOFTWARE_DRIVER} SOFT_ZE_MACHINE=laptop
  ${HETERO_ON_SOFTWARE_CUDA} SOFT_CUDA_MACHINE=wsl SOFT_CUDA_SEED=2 ${suite})
if(NOT HETERO_SANITIZE)
  add_test(NAME "auto/conformance on CUDA beside the CPU" COMMAND ${CMAKE_CROSSCOMPILING_EMULATOR} SOFT_CUDA_MACHINE=gpu ${suite})
  add_test(NAME "auto/conformance on the CPU" COMMAND ${CMAKE_CROSSCOMPILING_EMULATOR} CUDA_VISIBLE_DEVICES= ${suite})
endif()
