# The suite, with the tests of DMA and DPA. It links no driver, so the same program runs on real devices.
hetero_add_catch_program(conformance devices.cpp memory.cpp pool.cpp copy.cpp fill.cpp launch.cpp events.cpp counters.cpp
  failures.cpp lifetime.cpp recording.cpp everyday.cpp sources.cpp random_programs.cpp timeline.cpp ../dma/addresses.cpp
  ../dma/transfers.cpp ../dpa/kernels.cpp ../dpa/threads.cpp ../dpa/queues.cpp ../dpa/rdma.cpp ../dpa/services.cpp
  random_threads.cpp)
foreach(backend cpu checked)
  catch_discover_tests(conformance TEST_SPEC "~[huge]~[not-on-${backend}]" TEST_PREFIX conformance/${backend}/
    PROPERTIES ENVIRONMENT HETERO_BACKEND=${backend})
endforeach()
if(HETERO_TEST_CPU_ONLY)
  return()
endif()
target_link_libraries(conformance PRIVATE portable_kernels)
add_dependencies(conformance soft_cuda soft_ze_exports)

# add_run(name cases launcher...) runs the cases in one process, as a software driver is slow to start.
function(add_run name cases)
  add_test(NAME "conformance/${name}" COMMAND ${ARGN} $<TARGET_FILE:conformance> ${cases})
  set_tests_properties("conformance/${name}" PROPERTIES COST 20)
  if(cases STREQUAL "[huge]")
    # These take over 4 GiB each, so they run one at a time.
    set_tests_properties("conformance/${name}" PROPERTIES LABELS huge RESOURCE_LOCK memory)
  endif()
endfunction()

set(level_zero ${HETERO_ON_SOFTWARE_DRIVER} HETERO_BACKEND=level_zero)
set(cuda ${HETERO_ON_SOFTWARE_CUDA} HETERO_BACKEND=cuda)
add_run(level_zero ~[huge] ${level_zero})
add_run(cuda ~[huge] ${cuda})
add_run("cpu, above 4 GiB" [huge] env HETERO_BACKEND=cpu)
add_run("level_zero, above 4 GiB" [huge] ${level_zero})
add_run("cuda, above 4 GiB" [huge] ${cuda})
add_run("cpu, on one core" ~[huge]~[not-on-cpu] ${on_one_core} env HETERO_BACKEND=cpu)

# Other products, drivers and seeds, and devices of several backends in one Manager.
set(in_order ${HETERO_ON_SOFTWARE_DRIVER} --in-order)
add_run("level_zero, three drivers" ~[huge] ${in_order} HETERO_BACKEND=level_zero
  "SOFT_ZE_MACHINE=1.13 npu / 1.13 mtl / 1.13 dg2" SOFT_ZE_SEED=2)
add_run("level_zero, peers" ~[huge] ${in_order} HETERO_BACKEND=level_zero
  "SOFT_ZE_MACHINE=1.6 dg1 dg2 peer / 1.3 dg1" SOFT_ZE_SEED=4)
add_run("an old Level Zero driver beside the CPU" ~[huge] ${in_order} HETERO_BACKEND= SOFT_ZE_MACHINE=old-driver SOFT_ZE_SEED=3)
add_run("CUDA beside Level Zero" ~[huge] ${HETERO_ON_SOFTWARE_DRIVER} SOFT_ZE_MACHINE=laptop
  ${HETERO_ON_SOFTWARE_CUDA} HETERO_BACKEND= SOFT_CUDA_MACHINE=wsl SOFT_CUDA_SEED=2)
add_run("CUDA beside the CPU" ~[huge] ${HETERO_ON_SOFTWARE_CUDA} HETERO_BACKEND= ZE_ENABLE_ALT_DRIVERS=libabsent.so
  SOFT_CUDA_MACHINE=gpu)

add_test(NAME "conformance/checked/host kernels"
  COMMAND env HETERO_BACKEND=checked $<TARGET_FILE:cpu> "[host kernels]~[huge]")

hetero_add_catch_program(forms HEADER_ONLY forms.cpp)
target_link_libraries(forms PRIVATE portable_kernels hetero::level_zero)
add_dependencies(forms soft_cuda soft_ze_exports)
add_test(NAME "conformance/typed managers, header-only"
  COMMAND ${HETERO_ON_SOFTWARE_DRIVER} ${HETERO_ON_SOFTWARE_CUDA} $<TARGET_FILE:forms>)
