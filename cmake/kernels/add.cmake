include(${CMAKE_CURRENT_LIST_DIR}/embed.cmake)

# Functions keep the policies that they were defined under, whatever the caller's.
cmake_policy(PUSH)
cmake_policy(VERSION 3.25)

# hetero_add_kernels(target files...) compiles each HETERO_KERNEL in the files to SPIR-V, with the target's include
# directories and definitions, and embeds it in the target.
function(hetero_add_kernels target)
  if(NOT TARGET ${target} OR NOT ARGN)
    message(FATAL_ERROR "hetero: the call is hetero_add_kernels(target files...), after the target has been added")
  endif()
  get_target_property(type ${target} TYPE)
  get_target_property(home ${target} BINARY_DIR)
  if(type MATCHES "INTERFACE|UTILITY" OR NOT home STREQUAL CMAKE_CURRENT_BINARY_DIR)
    message(FATAL_ERROR "hetero: ${target} must be an executable or a compiled library of this directory")
  endif()

  find_program(HETERO_SPIR_CLANG clang-14 DOC "The clang that compiles kernels for SPIR-V")
  find_program(HETERO_LLVM_SPIRV llvm-spirv-14 DOC "The llvm-spirv of the same LLVM version")
  if(NOT HETERO_SPIR_CLANG OR NOT HETERO_LLVM_SPIRV)
    message(WARNING "hetero: the kernels of ${target} will not run on Level Zero. Install clang-14 and llvm-spirv-14.")
  endif()

  foreach(file IN LISTS ARGN)
    cmake_path(ABSOLUTE_PATH file NORMALIZE)
    string(SHA1 id "${target} ${file}")
    string(SUBSTRING ${id} 0 12 id)
    set(anchor hetero_kernels_${id})
    set(folder ${CMAKE_CURRENT_BINARY_DIR}/hetero_kernels/${target}/${id})
    get_target_property(sources ${target} SOURCES)
    if(HETERO_SPIR_CLANG AND HETERO_LLVM_SPIRV)
      set(source ${folder}/modules.cpp)
      if(NOT source IN_LIST sources)
        _hetero_compile_kernels(${target} ${file} ${folder} ${anchor})
      endif()
    else()
      set(source ${folder}/no_tools.cpp)
      set(text "")
      _hetero_embed(text ${anchor}_none "" "")
      _hetero_finish_source(text ${anchor})
      file(CONFIGURE OUTPUT ${source} CONTENT "${text}" @ONLY)
    endif()
    target_sources(${target} PRIVATE ${file} ${source})
    set_source_files_properties(${source} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON SKIP_PRECOMPILE_HEADERS ON)
    if(type STREQUAL "STATIC_LIBRARY")
      # Nothing refers to the modules, so the linker would leave them in the archive.
      target_link_options(${target} INTERFACE LINKER:--undefined=${anchor})
    endif()
  endforeach()
endfunction()

function(_hetero_compile_kernels target file folder anchor)
  file(GENERATE OUTPUT ${folder}/settings-$<CONFIG>.cmake CONTENT "
set(CLANG [==[${HETERO_SPIR_CLANG}]==])
set(LLVM_SPIRV [==[${HETERO_LLVM_SPIRV}]==])
set(HOST ${CMAKE_SYSTEM_PROCESSOR}-linux-gnu)
set(SYSTEM_INCLUDES [==[${CMAKE_CXX_IMPLICIT_INCLUDE_DIRECTORIES}]==])
set(INCLUDES [==[$<TARGET_PROPERTY:${target},INCLUDE_DIRECTORIES>]==])
set(DEFINITIONS [==[$<TARGET_PROPERTY:${target},COMPILE_DEFINITIONS>]==])
" CONDITION $<COMPILE_LANGUAGE:CXX>)
  set(scripts ${CMAKE_CURRENT_FUNCTION_LIST_DIR})
  cmake_path(GET file FILENAME name)
  add_custom_command(OUTPUT ${folder}/modules.cpp DEPFILE ${folder}/modules.d VERBATIM
    DEPENDS ${file} ${folder}/settings-$<CONFIG>.cmake ${scripts}/compile.cmake ${scripts}/embed.cmake ${scripts}/entry.cl
      ${scripts}/maths.cl
    COMMAND ${CMAKE_COMMAND} -DSOURCE=${file} -DFOLDER=${folder} -DANCHOR=${anchor}
      -DSETTINGS=${folder}/settings-$<CONFIG>.cmake -P ${scripts}/compile.cmake
    COMMENT "Compiling the kernels of ${name} to SPIR-V")
endfunction()

cmake_policy(POP)
