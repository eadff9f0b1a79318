# How compile.cmake comes to SPIR-V: its flags, and the last step.
if(LLVM_SPIRV)
  set(target_flags -target spir64)
else()
  set(target_flags -target spirv64 -D__SPIR__)
endif()
# In this mode clang takes standard C++, with the host's headers, and a plain pointer may point to any memory.
set(cxx_flags -Xclang -fsycl-is-device -Xclang -aux-triple -Xclang ${HOST})
set(maths_flags -cl-std=CL2.0)
set(probe_flags -target spir64 -Wno-override-module) # for spirv64, clang would not optimise
set(extension spv)

# The driver optimises. LLVM's own passes would make integers of odd widths, and intrinsics, that SPIR-V lacks.
function(finish_module linked module name item)
  if(NOT LLVM_SPIRV)
    run(${clang} -c ${linked} -o ${module})
    return()
  endif()
  run(${clang} -emit-llvm -c ${linked} -o ${linked}.bc)
  execute_process(COMMAND ${LLVM_SPIRV} --spirv-max-version=1.2 --spirv-fp-contract=off ${linked}.bc -o ${module}
    RESULT_VARIABLE status ERROR_VARIABLE errors)
  if(errors MATCHES "llvm\\.[a-z0-9_.]+")
    refuse(${name} ${item} "@${CMAKE_MATCH_0}" "calls what a device does not have: " ${CMAKE_MATCH_0})
  elseif(NOT status EQUAL 0)
    message(FATAL_ERROR "hetero: the kernel ${name} of ${SOURCE} does not translate to SPIR-V: ${errors}")
  endif()
endfunction()
