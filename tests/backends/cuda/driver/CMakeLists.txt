# The software driver, and the script that runs a program on it: ${HETERO_ON_SOFTWARE_CUDA}.
add_library(soft_cuda SHARED control.cpp devices.cpp graphs.cpp memory.cpp modules.cpp streams.cpp transfers.cpp)
target_link_libraries(soft_cuda PUBLIC hetero::hetero PRIVATE soft_gpu)
target_compile_options(soft_cuda PRIVATE -O2)
# Its thread never ends.
target_link_options(soft_cuda PRIVATE LINKER:-z,nodelete)
set_target_properties(soft_cuda PROPERTIES OUTPUT_NAME cuda SOVERSION 1 CXX_VISIBILITY_PRESET hidden)

set(HETERO_ON_SOFTWARE_CUDA ${PROJECT_BINARY_DIR}/on_software_cuda CACHE INTERNAL "")
file(GENERATE OUTPUT ${HETERO_ON_SOFTWARE_CUDA} CONTENT "#!/bin/sh
# Usage: on_software_cuda [NAME=VALUE...] COMMAND...
exec env -u CUDA_VISIBLE_DEVICES LD_LIBRARY_PATH=\"$<TARGET_FILE_DIR:soft_cuda>\${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}\" \"$@\"
" FILE_PERMISSIONS OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)
