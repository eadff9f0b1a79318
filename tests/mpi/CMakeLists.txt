if(NOT TARGET hetero::mpi)
  message(FATAL_ERROR "The tests need Open MPI (libopenmpi-dev and openmpi-bin).")
endif()

hetero_add_catch_program(mpi alltoall.cpp calls.cpp faults.cpp one_sided.cpp samples.cpp hazards.cpp)
target_link_libraries(mpi PRIVATE hetero::mpi)

# Open MPI itself leaks, and takes its locks in any order.
set(sanitizers ASAN_OPTIONS=detect_leaks=0 TSAN_OPTIONS=detect_deadlocks=0:ignore_noninstrumented_modules=1)
# Open MPI 4.1's tuned all-to-all corrupts the heap with 20 ranks and derived types, so its basic one is the reference.
set(reference OMPI_MCA_coll=^tuned)
set(one_host ${PROJECT_SOURCE_DIR}/cmake/mpirun.sh -n)
set(two_hosts ${CMAKE_CURRENT_SOURCE_DIR}/two_hosts.sh)
# Every rank must run the cases in one order. By default, a recent Catch2 shuffles them differently in each process.
set(in_order --order decl)
set(tests -x HETERO_BACKEND=cpu $<TARGET_FILE:mpi> ${in_order})
# The cases of hazards.cpp are for the checked backend only.
set(all --filenames-as-tags "[mpi]~[#hazards]")

function(add_job name)
  add_test(NAME "mpi/${name}" COMMAND env ${sanitizers} ${reference} ${ARGN})
  set_tests_properties("mpi/${name}" PROPERTIES PROCESSORS 2 FAIL_REGULAR_EXPRESSION "No tests ran")
endfunction()

foreach(ranks 1 2 3 8 20)
  add_job("${ranks} ranks" ${one_host} ${ranks} ${tests} ${all})
endforeach()
add_job("two hosts" ${two_hosts} 2 ${tests} ${all})
add_job("two hosts, single-threaded MPI" ${two_hosts} 1 -x HETERO_TEST_THREAD_LEVEL=0 ${tests} ${all})
add_job("one host, single-threaded MPI" ${one_host} 2 -x HETERO_TEST_THREAD_LEVEL=0 ${tests} ${all})
set_tests_properties("mpi/two hosts, single-threaded MPI" "mpi/one host, single-threaded MPI" PROPERTIES LABELS long)
foreach(level 1 2)
  add_job("one host, thread level ${level}" ${one_host} 3 -x HETERO_TEST_THREAD_LEVEL=${level} ${tests} "a wait for a rank*")
  add_job("two hosts, thread level ${level}" ${two_hosts} 2 -x HETERO_TEST_THREAD_LEVEL=${level} ${tests} "a halo*")
endforeach()
add_job("after MPI_Finalize" ${two_hosts} 2 ${tests} [mpi-finalize])
add_job("one host in MPI_Finalize" ${two_hosts} 1 ${tests} [mpi-finalize-first])
add_job("above 2 GiB" ${one_host} 2 ${tests} [mpi-huge])
set_tests_properties("mpi/above 2 GiB" PROPERTIES LABELS huge RESOURCE_LOCK memory)
set_tests_properties("mpi/8 ranks" "mpi/20 ranks" PROPERTIES LABELS huge)

add_job("a killed rank" bash -c [[
  before=$(wc -l </proc/sysvipc/shm) && output=$("$@" 2>&1) || true
  echo "$output" && [ "$(grep -c 'survivor$' <<<"$output")" = 2 ] && ! grep -q FAILED <<<"$output" &&
  [ "$(wc -l </proc/sysvipc/shm)" = "$before" ] ]] - ${one_host} 3 --enable-recovery ${tests} [mpi-kill])
set_tests_properties("mpi/a killed rank" PROPERTIES RUN_SERIAL ON)

hetero_add_test_program(cuda_aware cuda_aware.cpp)
target_link_libraries(cuda_aware PRIVATE hetero::mpi soft_cuda)
set_target_properties(cuda_aware PROPERTIES ENABLE_EXPORTS ON)
add_job("an MPI that takes CUDA's memory" ${two_hosts} 1 $<TARGET_FILE:cuda_aware>)

# The sanitizers have an allocator of their own.
if(NOT HETERO_SANITIZE)
  hetero_add_test_program(mpi_unkind LONG unkind.cpp)
  target_link_libraries(mpi_unkind PRIVATE hetero::mpi)
  add_job("the last update arrives, though MPI is slow" ${one_host} 2 $<TARGET_FILE:mpi_unkind> slow)
  add_job("a start sends, though MPI is funneled" ${two_hosts} 1 $<TARGET_FILE:mpi_unkind> funneled)
  add_job("MPI_Finalize ends, though MPI buffers nothing" ${two_hosts} 1 $<TARGET_FILE:mpi_unkind> unbuffered)
  set_tests_properties("mpi/the last update arrives, though MPI is slow" "mpi/a start sends, though MPI is funneled"
    "mpi/MPI_Finalize ends, though MPI buffers nothing" PROPERTIES LABELS long)

  hetero_add_test_program(mpi_shortage LONG shortage.cpp ../guest/failing_resources.cpp)
  target_link_libraries(mpi_shortage PRIVATE hetero::mpi)
  add_job("any one allocation may fail" ${one_host} 2 $<TARGET_FILE:mpi_shortage>)
  add_job("any one allocation may fail, two hosts, single-threaded MPI" ${two_hosts} 1 $<TARGET_FILE:mpi_shortage> 0)
  set_tests_properties("mpi/any one allocation may fail" "mpi/any one allocation may fail, two hosts, single-threaded MPI"
    PROPERTIES LABELS long)
endif()

set(checked -x HETERO_BACKEND=checked $<TARGET_FILE:mpi> ${in_order})
add_job("checked, 3 ranks" ${one_host} 3 -x HETERO_SEED=1 ${checked} [mpi])
add_job("checked, two hosts" ${two_hosts} 1 -x HETERO_SEED=2 ${checked} [mpi])
add_job("checked, two hosts, single-threaded MPI" ${two_hosts} 1 -x HETERO_TEST_THREAD_LEVEL=0 ${checked} "a halo*")
set_tests_properties("mpi/checked, two hosts" PROPERTIES LABELS long)

foreach(backend cpu checked)
  set(samples -x HETERO_BACKEND=${backend} $<TARGET_FILE:mpi> ${in_order} [mpi-pair])
  add_job("DOCA's samples on ${backend}, one host" ${one_host} 2 ${samples})
  add_job("DOCA's samples on ${backend}, two hosts" ${two_hosts} 1 ${samples})
endforeach()

set(examples $<TARGET_FILE:examples>)
# With no driver, the default is the CPU. Intel's driver loads its libraries in a way that the sanitizers forbid.
add_job("example" ZE_ENABLE_ALT_DRIVERS=libabsent.so CUDA_VISIBLE_DEVICES= ${one_host} 3 ${examples} all_to_all)
add_job("example, checked" ${one_host} 3 ${examples} all_to_all --backend checked --msgsize 600000)
add_job("example, on Level Zero" ${HETERO_ON_SOFTWARE_DRIVER} ${one_host} 2 ${examples} all_to_all --backend level_zero
  --msgsize 400000)
add_job("example, on CUDA" ${HETERO_ON_SOFTWARE_CUDA} ${one_host} 2 ${examples} all_to_all --backend cuda --msgsize 400000)
add_job("example, with a trace" HETERO_BACKEND=cpu bash -c [[
  cd "$(mktemp -d)" && trap 'rm -r "$PWD"' EXIT && HETERO_TRACE=trace.json "$@" &&
  [ "$(grep -ho '"name":"rank [0-9]*"' trace*.json | sort -u | tr -dc 0-9)" = 01 ] ]] - ${one_host} 2 ${examples} all_to_all)
add_job("the manual's snippets" HETERO_BACKEND=cpu ${one_host} 3 ${examples} mpi_reference)
add_job("example of DPA kernels, 3 ranks" HETERO_BACKEND=cpu ${one_host} 3 ${examples} dpa_all_to_all)
add_job("example of DPA kernels, checked" HETERO_BACKEND=checked ${one_host} 2 ${examples} dpa_all_to_all)
add_job("example of DPA kernels, two hosts" ${two_hosts} 2 -x HETERO_BACKEND=cpu ${examples} dpa_all_to_all)
add_job("example of heat, two hosts" ${two_hosts} 2 -x HETERO_BACKEND=cpu $<TARGET_FILE:with_twins> heat)
set_tests_properties("mpi/example of heat, two hosts" PROPERTIES LABELS long)
foreach(backend cpu level_zero cuda checked)
  add_job("example of heat, on ${backend}" ${HETERO_ON_SOFTWARE_DRIVER} ${HETERO_ON_SOFTWARE_CUDA}
    HETERO_BACKEND=${backend} ${one_host} 3 $<TARGET_FILE:with_twins> heat)
  set_tests_properties("mpi/example of heat, on ${backend}" PROPERTIES LABELS long)
  add_job("example of every layer, on ${backend}" ${HETERO_ON_SOFTWARE_DRIVER} ${HETERO_ON_SOFTWARE_CUDA}
    HETERO_BACKEND=${backend} ${one_host} 3 ${examples} histogram)
endforeach()
