# The suite, with the tests of DMA and DPA. It links no driver, so the same program runs on real devices.
hetero_add_catch_program(conformance devices.cpp memory.cpp pool.cpp copy.cpp fill.cpp launch.cpp events.cpp counters.cpp
  failures.cpp lifetime.cpp recording.cpp everyday.cpp sources.cpp random_programs.cpp timeline.cpp ../dma/addresses.cpp
  ../dma/transfers.cpp ../dpa/kernels.cpp ../dpa/threads.cpp ../dpa/queues.cpp ../dpa/rdma.cpp ../dpa/services.cpp
  ../dpa/samples.cpp random_threads.cpp)

# discover_on(backend) makes a CTest test of each case.
function(discover_on backend)
  catch_discover_tests(conformance TEST_SPEC "${ordinary_cases}~[not-on-${backend}]" TEST_PREFIX conformance/${backend}/
    PROPERTIES ENVIRONMENT HETERO_BACKEND=${backend})
endfunction()

discover_on(cpu)
if(HETERO_TEST_CPU_ONLY)
  return()
endif()
discover_on(checked)
target_link_libraries(conformance PRIVATE portable_kernels)
add_dependencies(conformance soft_cuda soft_ze_exports)

# A software driver is slow to start, so each run on one is a single process.
set(suite $<TARGET_FILE:conformance> ${ordinary_cases})
set(cpu env HETERO_BACKEND=cpu)
set(level_zero ${HETERO_ON_SOFTWARE_DRIVER} HETERO_BACKEND=level_zero)
set(cuda ${HETERO_ON_SOFTWARE_CUDA} HETERO_BACKEND=cuda)
hetero_add_run(conformance/level_zero "" ${level_zero} ${suite})
hetero_add_run(conformance/cuda "" ${cuda} ${suite})
hetero_add_run("conformance/cpu, on one core" "" ${on_one_core} ${cpu} ${suite}~[not-on-cpu])
hetero_add_run("conformance/checked/host kernels" "" env HETERO_BACKEND=checked $<TARGET_FILE:cpu> "[host kernels]~[huge]")
foreach(backend cpu level_zero cuda)
  hetero_add_run("conformance/${backend}, above 4 GiB" huge ${${backend}} $<TARGET_FILE:conformance> [huge])
endforeach()

# Other products, drivers and seeds; and, where no backend is named, devices of several backends in one Manager.
set(in_order ${HETERO_ON_SOFTWARE_DRIVER} --in-order)
hetero_add_run("conformance/level_zero, three drivers" long
  ${in_order} HETERO_BACKEND=level_zero "SOFT_ZE_MACHINE=1.13 npu / 1.13 mtl / 1.13 dg2" SOFT_ZE_SEED=2 ${suite})
hetero_add_run("conformance/level_zero, peers" long
  ${in_order} HETERO_BACKEND=level_zero "SOFT_ZE_MACHINE=1.6 dg1 dg2 peer / 1.3 dg1" SOFT_ZE_SEED=4 ${suite})
hetero_add_run("conformance/an old Level Zero driver beside the CPU" long
  ${in_order} HETERO_BACKEND= SOFT_ZE_MACHINE=old-driver SOFT_ZE_SEED=3 ${suite})
hetero_add_run("conformance/CUDA beside Level Zero" long ${HETERO_ON_SOFTWARE_DRIVER} SOFT_ZE_MACHINE=laptop
  ${HETERO_ON_SOFTWARE_CUDA} HETERO_BACKEND= SOFT_CUDA_MACHINE=wsl SOFT_CUDA_SEED=2 ${suite})
hetero_add_run("conformance/CUDA beside the CPU" long
  ${HETERO_ON_SOFTWARE_CUDA} HETERO_BACKEND= ZE_ENABLE_ALT_DRIVERS=libabsent.so SOFT_CUDA_MACHINE=gpu ${suite})

hetero_add_catch_program(forms HEADER_ONLY forms.cpp)
target_link_libraries(forms PRIVATE portable_kernels hetero::level_zero)
add_dependencies(forms soft_cuda soft_ze_exports)
hetero_add_run("conformance/typed managers, header-only" ""
  ${HETERO_ON_SOFTWARE_DRIVER} ${HETERO_ON_SOFTWARE_CUDA} $<TARGET_FILE:forms>)
