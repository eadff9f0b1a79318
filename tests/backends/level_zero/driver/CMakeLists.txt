# The software driver, and the script that runs a program on it: ${HETERO_ON_SOFTWARE_DRIVER}.
find_package(OpenCL REQUIRED)
find_program(HETERO_SPIRV_VAL spirv-val REQUIRED)
# PoCL must be able to read what this writes, so the oldest is the best.
find_program(HETERO_SPIRV_READER NAMES llvm-spirv-14 llvm-spirv-15 llvm-spirv-16 llvm-spirv-17 llvm-spirv-18 llvm-spirv-19
  llvm-spirv REQUIRED)

add_subdirectory(../../interpreter interpreter)

add_library(soft_ze SHARED
  control.cpp discovery.cpp engine.cpp events.cpp interface.cpp kernels.cpp lists.cpp memory.cpp
  program.cpp state.cpp transfers.cpp)
target_compile_features(soft_ze PUBLIC cxx_std_20)
target_compile_options(soft_ze PRIVATE -O1)
target_compile_definitions(soft_ze PRIVATE
  SOFT_ZE_SPIRV_VAL="${HETERO_SPIRV_VAL}" SOFT_ZE_LLVM_SPIRV="${HETERO_SPIRV_READER}")
target_include_directories(soft_ze SYSTEM PUBLIC ${HETERO_LEVEL_ZERO_INCLUDE_DIR})
target_link_libraries(soft_ze PRIVATE soft_gpu OpenCL::OpenCL Threads::Threads)
# Its thread outlives the loader's dlclose.
target_link_options(soft_ze PRIVATE LINKER:-z,nodelete)
set_target_properties(soft_ze PROPERTIES CXX_VISIBILITY_PRESET hidden UNITY_BUILD_BATCH_SIZE 0)

# The loader has functions of the same names as these exports, and calls them itself. In a library that tests link, they
# would take the place of the loader's own, and the loader would be bypassed.
add_library(soft_ze_exports MODULE exports.cpp)
target_compile_options(soft_ze_exports PRIVATE -O0)
target_link_libraries(soft_ze_exports PRIVATE soft_ze)

set(HETERO_ON_SOFTWARE_DRIVER ${PROJECT_BINARY_DIR}/on_software_driver CACHE INTERNAL "")
set_target_properties(soft_ze PROPERTIES LAUNCHER ${HETERO_ON_SOFTWARE_DRIVER})
file(READ launch.sh.in script)
function(write_launcher output folder cache)
  string(CONFIGURE "${script}" text @ONLY)
  file(GENERATE OUTPUT ${output} CONTENT "${text}"
    FILE_PERMISSIONS OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)
endfunction()
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS launch.sh.in)
write_launcher(${HETERO_ON_SOFTWARE_DRIVER} ${CMAKE_CURRENT_BINARY_DIR} ${CMAKE_CURRENT_BINARY_DIR})

# Installed only on request: cmake --install BUILD --component software_driver.
set(folder ${CMAKE_INSTALL_LIBDIR}/hetero)
file(RELATIVE_PATH from_programs /${CMAKE_INSTALL_BINDIR} /${folder})
write_launcher(hetero-software-driver "$(dirname \"$(realpath \"$0\")\")/${from_programs}"
  "\${XDG_CACHE_HOME:-\${HOME:-/tmp}/.cache}/hetero")
set_target_properties(soft_ze_exports PROPERTIES INSTALL_RPATH $ORIGIN)
install(TARGETS soft_ze soft_ze_exports LIBRARY DESTINATION ${folder} COMPONENT software_driver EXCLUDE_FROM_ALL)
install(PROGRAMS ${CMAKE_CURRENT_BINARY_DIR}/hetero-software-driver TYPE BIN COMPONENT software_driver EXCLUDE_FROM_ALL)
