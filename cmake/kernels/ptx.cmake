# How compile.cmake comes to PTX: its flags, and the last step.

# The version is pinned. Clang would take a later one from any toolkit that it found, so it is sent to look where none is.
set(target_flags --target=nvptx64-nvidia-cuda -march=sm_60 -Xclang -target-feature -Xclang +ptx60
  --cuda-path=${CMAKE_CURRENT_LIST_DIR}
  -Wno-unknown-cuda-version -Wno-linker-warnings -Wno-override-module -Wno-unused-command-line-argument)
# The host's headers choose their types' sizes by the name of its processor. A kernel that uses a thread's variable
# is refused later, as for any static one.
set(cxx_flags -D__${PROCESSOR}__ -D_GNU_SOURCE -D__SPIR__ "-D__builtin_ia32_pause()=" -D__thread= -Dthread_local=)
set(maths_flags -cl-std=CL1.2 -Xclang -mlink-builtin-bitcode -Xclang ${LIBCLC})
set(probe_flags ${target_flags})
set(extension ptx)

function(finish_module linked module name item)
  run(${CLANG} ${target_flags} -O2 -ffp-contract=off -S ${linked} -o ${module})
  file(STRINGS ${module} missing REGEX "^\\.extern \\.func" LIMIT_COUNT 1)
  if(missing MATCHES "([A-Za-z0-9_]+)$")
    refuse(${name} ${item} "@${CMAKE_MATCH_1}[ (]" "calls what a device does not have: " ${CMAKE_MATCH_1})
  endif()
endfunction()
