# Functions keep the policies that they were defined under, whatever the caller's.
cmake_policy(PUSH)
cmake_policy(VERSION 3.25)

include(${CMAKE_CURRENT_LIST_DIR}/embed.cmake)
include(${CMAKE_CURRENT_LIST_DIR}/tools.cmake)

# hetero_add_kernels(target files...) compiles each HETERO_KERNEL in the files to SPIR-V, with those of the target's
# flags that change what the code means, and embeds it in the target.
function(hetero_add_kernels target)
  if(NOT TARGET ${target} OR NOT ARGN)
    message(FATAL_ERROR "hetero: the call is hetero_add_kernels(target files...), after the target has been added")
  endif()
  get_target_property(type ${target} TYPE)
  get_target_property(home ${target} BINARY_DIR)
  if(type MATCHES "INTERFACE|UTILITY" OR NOT home STREQUAL CMAKE_CURRENT_BINARY_DIR)
    message(FATAL_ERROR "hetero: ${target} must be an executable or a compiled library of this directory")
  endif()

  _hetero_find_spirv_tools(has_tools)
  if(NOT has_tools)
    message(WARNING "hetero: the kernels of ${target} will not run on Level Zero. Install clang and llvm-spirv of one "
      "version from 14 to 19, or clang 22 or later.")
  endif()

  foreach(file IN LISTS ARGN)
    cmake_path(ABSOLUTE_PATH file NORMALIZE)
    string(SHA1 id "${target} ${file}")
    string(SUBSTRING ${id} 0 12 id)
    set(anchor hetero_kernels_${id})
    set(folder ${CMAKE_CURRENT_BINARY_DIR}/hetero_kernels/${target}/${id})
    get_target_property(sources ${target} SOURCES)
    if(has_tools)
      set(source ${folder}/modules.cpp)
      if(NOT source IN_LIST sources)
        _hetero_compile_kernels(${target} ${file} ${folder} ${anchor})
      endif()
    else()
      set(source ${folder}/no_tools.cpp)
      set(text "")
      _hetero_embed(text ${anchor}_none "" "" "" false)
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
  set(flags ${CMAKE_CXX_FLAGS})
  foreach(configuration IN LISTS CMAKE_CONFIGURATION_TYPES CMAKE_BUILD_TYPE)
    string(TOUPPER ${configuration} upper)
    string(REPLACE ">" "$<ANGLE-R>" own "${CMAKE_CXX_FLAGS_${upper}}")
    string(APPEND flags " $<$<CONFIG:${configuration}>:${own}>")
  endforeach()
  file(GENERATE OUTPUT ${folder}/settings-$<CONFIG>.cmake CONTENT "
set(CLANG [==[${HETERO_SPIR_CLANG}]==])
set(LLVM_SPIRV [==[${HETERO_LLVM_SPIRV}]==])
set(HOST ${CMAKE_SYSTEM_PROCESSOR}-linux-gnu)
set(SYSTEM_INCLUDES [==[${CMAKE_CXX_IMPLICIT_INCLUDE_DIRECTORIES}]==])
set(INCLUDES [==[$<TARGET_PROPERTY:${target},INCLUDE_DIRECTORIES>]==])
set(DEFINITIONS [==[$<TARGET_PROPERTY:${target},COMPILE_DEFINITIONS>]==])
set(FLAGS [==[${flags} $<TARGET_PROPERTY:${target},COMPILE_FLAGS>]==])
set(OPTIONS [==[$<TARGET_PROPERTY:${target},COMPILE_OPTIONS>]==])
set(STANDARD [==[$<TARGET_PROPERTY:${target},CXX_STANDARD>;$<TARGET_PROPERTY:${target},COMPILE_FEATURES>]==])
set(BINARY_DIR [==[${CMAKE_CURRENT_BINARY_DIR}]==])
" CONDITION $<COMPILE_LANGUAGE:CXX> TARGET ${target})
  set(scripts ${CMAKE_CURRENT_FUNCTION_LIST_DIR})
  file(GLOB_RECURSE parts ${scripts}/*)
  cmake_path(GET file FILENAME name)
  add_custom_command(OUTPUT ${folder}/modules.cpp DEPFILE ${folder}/modules.d VERBATIM
    DEPENDS ${file} ${folder}/settings-$<CONFIG>.cmake ${parts}
    COMMAND ${CMAKE_COMMAND} -DSOURCE=${file} -DFOLDER=${folder} -DANCHOR=${anchor}
      -DSETTINGS=${folder}/settings-$<CONFIG>.cmake -P ${scripts}/compile.cmake
    COMMENT "Compiling the kernels of ${name} to SPIR-V")
endfunction()

cmake_policy(POP)
