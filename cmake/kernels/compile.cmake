# Compiles the file SOURCE to FOLDER/modules.cpp, which defines ANCHOR. The file SETTINGS names the tools and flags.
# Each kernel becomes a module of its own, so one that a device cannot run does not stop the others.
cmake_minimum_required(VERSION 3.25)
include(${SETTINGS})
set(here ${CMAKE_CURRENT_LIST_DIR})
include(${here}/embed.cmake)
include(${here}/flags.cmake)
include(${here}/refuse.cmake)

function(run)
  execute_process(COMMAND ${ARGN} WORKING_DIRECTORY ${BINARY_DIR} RESULT_VARIABLE status)
  if(NOT status EQUAL 0)
    message(FATAL_ERROR "hetero: ${SOURCE} does not compile for a device")
  endif()
endfunction()

function(undefined_in file names)
  file(STRINGS ${file} lines REGEX "^declare ")
  list(TRANSFORM lines REPLACE "^[^@]*@\"?([^\"(]*).*" "\\1")
  set(${names} ${lines} PARENT_SCOPE)
endfunction()

# Sets `result` to the definitions that entry.cl needs for parameters of these layouts; see hetero/kernel/layout.hpp.
function(entry_definitions result layouts)
  set(words 0)
  set(parameters "")
  set(pointers "")
  set(index 0)
  foreach(layout IN LISTS layouts)
    math(EXPR is_pointer "${layout} & 1")
    math(EXPR index "${index} + 1")
    if(is_pointer)
      string(APPEND parameters ", global char* p${index}")
      string(APPEND pointers "p${index}, ")
    else()
      math(EXPR words "${words} + ((${layout} >> 8) + 7) / 8")
    endif()
  endforeach()
  if(words EQUAL 0)
    set(words 1)
  endif()
  set(${result} -DWORDS=${words} "-DPARAMETERS=${parameters}" "-DPOINTERS=${pointers}" PARENT_SCOPE)
endfunction()

# Ends the build if the linked kernel in `file` does what a device cannot.
function(check_kernel file name item)
  undefined_in(${file} missing)
  list(REMOVE_ITEM missing ${builtins})
  list(FILTER missing EXCLUDE REGEX "^llvm\\.|__spirv_|get_global_id")
  if(missing)
    list(GET missing 0 symbol)
    refuse(${name} ${item} "@${symbol}[ (]" "calls what a device does not have: " ${symbol})
  endif()
  # A device would work on a copy of its own, unseen by the host.
  file(STRINGS ${file} variable REGEX "^@[^\"]* global " LIMIT_COUNT 1)
  if(variable MATCHES "^@([^ ]+)")
    refuse(${name} ${item} "@${CMAKE_MATCH_1}[ ,)]" "uses a static variable that is not constant: " ${CMAKE_MATCH_1})
  endif()
  set(cases "call [^@(]* %[0-9a-z.]+\\(" "calls through a pointer or a virtual function"
    "(x86_fp80|fp128|[ <]i128)[ ,*]" "uses long double or a 128-bit integer")
  while(cases)
    list(POP_FRONT cases pattern problem)
    file(STRINGS ${file} found REGEX "^ .*${pattern}" LIMIT_COUNT 1)
    if(found)
      refuse(${name} ${item} "${pattern}" "${problem}" "")
    endif()
  endwhile()
endfunction()

file(GLOB stale ${FOLDER}/*.spv)
file(REMOVE ${FOLDER}/modules.cpp ${stale})

if(LLVM_SPIRV)
  set(target -target spir64)
else()
  set(target -target spirv64 -D__SPIR__)
endif()
# The driver optimises. LLVM's own passes would make integers of odd widths, and intrinsics, that SPIR-V lacks; and a
# loop that is marked in any way may come out of the translator malformed.
set(clang ${CLANG} ${target} -O2 -Xclang -disable-llvm-passes -Xclang -disable-lifetime-markers -ffp-contract=off
  -fno-strict-aliasing -fno-finite-loops)
set(opencl ${clang} -emit-llvm -cl-std=CL2.0)
# In this mode clang takes standard C++, with the host's headers, and a plain pointer may point to any memory. With errno,
# a function of <cmath> stays a call, which maths.cl answers.
set(cxx ${clang} -emit-llvm -x c++ -Xclang -fsycl-is-device -Xclang -aux-triple -Xclang ${HOST} -fno-exceptions -fno-rtti
  -fmath-errno -I${here}/include -include ${here}/include/prelude.hpp)
meaningful_flags(flags)
set(compile_source ${cxx} ${flags} -Wno-pragma-once-outside-header ${SOURCE})

run(${compile_source} -S -MD -MF ${FOLDER}/modules.d -MQ ${FOLDER}/modules.cpp -o ${FOLDER}/all.ll)
run(${clang} -emit-llvm -c ${FOLDER}/all.ll -o ${FOLDER}/all.bc)
run(${cxx} -std=c++20 -fno-builtin -c ${here}/library/library.cpp -o ${FOLDER}/library.bc)
run(${opencl} -S ${here}/maths.cl -o ${FOLDER}/maths.ll)
run(${clang} -emit-llvm -c ${FOLDER}/maths.ll -o ${FOLDER}/maths.bc)
undefined_in(${FOLDER}/maths.ll builtins)
# These links take only what the entry point needs.
set(links all library maths)
list(TRANSFORM links REPLACE ".+" "-Xclang;-mlink-builtin-bitcode;-Xclang;${FOLDER}/\\0.bc")

# The mangled names of `KernelEntry<Body, File>::instantiate<Id>` and of `hetero_item(Symbol<Id, Layouts...>*, ...)`.
file(STRINGS ${FOLDER}/all.ll definitions REGEX "^define .*@\"?_ZN6hetero6detail(11KernelEntryI|11hetero_item)")
string(REGEX MATCHALL "_ZN6hetero6detail11KernelEntryI[A-Za-z0-9_]+" entries "${definitions}")
if(NOT entries)
  message(FATAL_ERROR "hetero: ${SOURCE} defines no HETERO_KERNEL")
endif()

set(text "")
set(number 0)
foreach(entry IN LISTS entries)
  string(REGEX MATCH "^_Z(.+E)11instantiateILm([0-9]+)E" match ${entry})
  set(key ${CMAKE_MATCH_1}E)
  string(REGEX MATCH "_ZN6hetero6detail11hetero_itemE[A-Z0-9_]*6SymbolILm${CMAKE_MATCH_2}EJ((Lm[0-9]+E)*)[A-Za-z0-9_]+" item
    "${definitions}")
  string(REGEX MATCHALL "[0-9]+" layouts "${CMAKE_MATCH_1}")
  # The kernel's own name, for messages and profilers. Its length, with the prefix of 14 letters, comes before it.
  string(REGEX MATCH "([0-9][0-9])hetero_kernel_(.+)" match ${entry})
  math(EXPR length "(1${CMAKE_MATCH_1} - 14) % 100")
  string(SUBSTRING ${CMAKE_MATCH_2} 0 ${length} name)
  math(EXPR number "${number} + 1")
  set(one ${FOLDER}/one)
  set(module ${FOLDER}/${name}_${number}.spv)

  entry_definitions(entry_flags "${layouts}")
  run(${opencl} -S -DNAME=${name}_kernel "-DITEM=\"${item}\"" ${entry_flags} ${here}/entry.cl ${links} -o ${one}.ll)
  check_kernel(${one}.ll ${name} ${item})
  if(LLVM_SPIRV)
    run(${clang} -emit-llvm -c ${one}.ll -o ${one}.bc)
    execute_process(COMMAND ${LLVM_SPIRV} --spirv-max-version=1.2 ${one}.bc -o ${module} RESULT_VARIABLE status
      ERROR_VARIABLE errors)
    if(errors MATCHES "llvm\\.[a-z0-9_.]+")
      refuse(${name} ${item} "@${CMAKE_MATCH_0}" "calls what a device does not have: " ${CMAKE_MATCH_0})
    elseif(NOT status EQUAL 0)
      message(FATAL_ERROR "hetero: the kernel ${name} of ${SOURCE} does not translate to SPIR-V: ${errors}")
    endif()
  else()
    run(${clang} -c ${one}.ll -o ${module})
  endif()

  file(STRINGS ${one}.ll casts REGEX "^ .* inttoptr " LIMIT_COUNT 1)
  list(LENGTH casts casts_to_pointer)
  file(READ ${module} bytes HEX)
  string(REGEX REPLACE "(..)(..)(..)(..)" "0x\\4\\3\\2\\1," initialisers ${bytes})
  _hetero_embed(text ${ANCHOR}_${number} ${key} ${initialisers} "${layouts}" "${casts_to_pointer} != 0")
endforeach()

_hetero_finish_source(text ${ANCHOR})
file(WRITE ${FOLDER}/modules.cpp "${text}")
