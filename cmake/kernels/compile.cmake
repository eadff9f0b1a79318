# Compiles the file SOURCE to FOLDER/modules.cpp, which defines ANCHOR. The file SETTINGS names the tools and flags.
# Each kernel becomes a module of its own, so one that a device cannot run does not stop the others.
cmake_minimum_required(VERSION 3.25)
include(${SETTINGS})
include(${CMAKE_CURRENT_LIST_DIR}/embed.cmake)

function(run)
  execute_process(COMMAND ${ARGN} WORKING_DIRECTORY ${FOLDER} RESULT_VARIABLE status)
  if(NOT status EQUAL 0)
    message(FATAL_ERROR "hetero: ${SOURCE} does not compile to SPIR-V")
  endif()
endfunction()

function(undefined_in file names)
  file(STRINGS ${FOLDER}/${file} lines REGEX "^declare ")
  list(TRANSFORM lines REPLACE "^[^@]*@([^(]*).*" "\\1")
  set(${names} ${lines} PARENT_SCOPE)
endfunction()

file(GLOB stale ${FOLDER}/*.spv)
file(REMOVE ${FOLDER}/modules.cpp ${stale})

# The driver optimises. LLVM's own passes would make integers of odd widths, and intrinsics, that SPIR-V lacks.
set(clang ${CLANG} -target spir64 -emit-llvm -O1 -Xclang -disable-llvm-passes -Xclang -disable-lifetime-markers
  -ffp-contract=off -fno-strict-aliasing)
set(opencl ${clang} -cl-std=CL2.0)

list(REMOVE_ITEM INCLUDES "" ${SYSTEM_INCLUDES})
list(REMOVE_ITEM DEFINITIONS "")
list(TRANSFORM INCLUDES PREPEND -I)
list(TRANSFORM DEFINITIONS PREPEND -D)
# The host's standard library, but the device compiler's own intrinsics.
foreach(directory IN LISTS SYSTEM_INCLUDES)
  if(directory MATCHES "/c\\+\\+(/|$)")
    list(APPEND INCLUDES -isystem${directory})
  elseif(NOT directory MATCHES "/(gcc|clang)/")
    list(APPEND INCLUDES -idirafter${directory})
  endif()
endforeach()

# In this mode clang takes standard C++, with the host's headers, and a plain pointer may point to any memory.
run(${clang} -S -x c++ -std=c++20 -Xclang -fsycl-is-device -Xclang -aux-triple -Xclang ${HOST} -fno-exceptions -fno-rtti
  -fno-math-errno -nostdinc++ ${INCLUDES} ${DEFINITIONS} -DNDEBUG -U_GLIBCXX_ASSERTIONS -U_GLIBCXX_DEBUG
  -U_FORTIFY_SOURCE -Wno-pragma-once-outside-header -MD -MF modules.d -MQ ${FOLDER}/modules.cpp ${SOURCE} -o all.ll)

# The mangled names of `KernelEntry<Body, File, Words>::item`. Those of unnamed namespaces must become linkable.
file(READ ${FOLDER}/all.ll code)
set(entry "_ZN6hetero6detail11KernelEntryI")
string(REGEX REPLACE "define internal ([^@\n]*@\"?${entry})" "define \\1" code "${code}")
string(REGEX MATCHALL "${entry}[A-Za-z0-9_]+" items "${code}")
list(REMOVE_DUPLICATES items)
if(NOT items)
  message(FATAL_ERROR "hetero: ${SOURCE} defines no HETERO_KERNEL")
endif()
file(WRITE ${FOLDER}/all.ll "${code}")
run(${clang} -c all.ll -o all.bc)
run(${opencl} -S ${CMAKE_CURRENT_LIST_DIR}/maths.cl -o maths.ll)
run(${clang} -c maths.ll -o maths.bc)
undefined_in(maths.ll builtins)

set(text "")
set(number 0)
foreach(item IN LISTS items)
  string(REGEX MATCH "^_Z(.+Lm([0-9]+)EE)4item" match ${item})
  set(key ${CMAKE_MATCH_1}E)
  set(words ${CMAKE_MATCH_2})
  if(words EQUAL 0)
    set(words 1)
  endif()
  # The kernel's own name, for messages and profilers. Its length, with the prefix of 14 letters, comes before it.
  string(REGEX MATCH "([0-9][0-9])hetero_kernel_(.+)" match ${item})
  math(EXPR length "(1${CMAKE_MATCH_1} - 14) % 100")
  string(SUBSTRING ${CMAKE_MATCH_2} 0 ${length} name)
  math(EXPR number "${number} + 1")
  set(module ${name}_${number})

  # These links take only what the entry point needs.
  run(${opencl} -S -DNAME=${name}_kernel "-DITEM=\"${item}\"" -DWORDS=${words} ${CMAKE_CURRENT_LIST_DIR}/entry.cl
    -Xclang -mlink-builtin-bitcode -Xclang all.bc -Xclang -mlink-builtin-bitcode -Xclang maths.bc -o one.ll)
  undefined_in(one.ll missing)
  list(REMOVE_ITEM missing ${builtins})
  list(FILTER missing EXCLUDE REGEX "^llvm\\.|__spirv_|get_global_id")
  if(missing)
    list(JOIN missing ", " missing)
    message(FATAL_ERROR "hetero: the kernel ${name} calls what a device does not have: ${missing} (${SOURCE})")
  endif()
  # A device would work on a copy of its own, unseen by the host.
  file(STRINGS ${FOLDER}/one.ll variable REGEX "^@[^\"]* global " LIMIT_COUNT 1)
  if(variable MATCHES "^@([^ ]+)")
    message(FATAL_ERROR "hetero: the kernel ${name} uses a static variable that is not constant: ${CMAKE_MATCH_1} (${SOURCE})")
  endif()
  run(${clang} -c one.ll -o one.bc)
  run(${LLVM_SPIRV} --spirv-max-version=1.2 one.bc -o ${module}.spv)

  file(READ ${FOLDER}/${module}.spv bytes HEX)
  string(REGEX REPLACE "(..)(..)(..)(..)" "0x\\4\\3\\2\\1," initialisers ${bytes})
  _hetero_embed(text ${ANCHOR}_${number} ${key} ${initialisers})
endforeach()

_hetero_finish_source(text ${ANCHOR})
file(WRITE ${FOLDER}/modules.cpp "${text}")
