# The maker uses hetero::compiled, and the user is header-only. Both hide all but a few functions.
foreach(side maker user)
  add_library(${side}_objects OBJECT ${side}.cpp)
  set_target_properties(${side}_objects PROPERTIES POSITION_INDEPENDENT_CODE ON CXX_VISIBILITY_PRESET hidden
    VISIBILITY_INLINES_HIDDEN ON)
  # As a shared library, each calls its own copy of hetero's code.
  add_library(library_${side} SHARED)
  target_link_libraries(library_${side} PRIVATE ${side}_objects)
  target_link_options(library_${side} PRIVATE LINKER:-Bsymbolic-functions)
endforeach()
target_link_libraries(maker_objects PRIVATE hetero::compiled)
target_link_libraries(user_objects PRIVATE hetero::hetero)

add_library(passing OBJECT passing.cpp)
hetero_use_common_headers(passing)
target_link_libraries(passing PRIVATE ${catch_main})

# Several binaries here hold the same objects of hetero::compiled, which ASan would take for rival definitions.
set(CMAKE_CROSSCOMPILING_EMULATOR ${HETERO_ON_SOFTWARE_DRIVER} ${HETERO_ON_SOFTWARE_CUDA}
  ASAN_OPTIONS=detect_odr_violation=0)
hetero_add_tests(libraries OWN_FLAGS LONG plugins.cpp)
target_link_libraries(libraries PRIVATE passing library_maker library_user)
target_compile_definitions(libraries PRIVATE STEP_VERSION=0 PLUGIN_FOLDER="${CMAKE_CURRENT_BINARY_DIR}")
set_target_properties(libraries PROPERTIES ENABLE_EXPORTS ON)
hetero_add_kernels(libraries step.hpp)
add_dependencies(libraries soft_cuda soft_ze_exports)

foreach(version 1 2 3)
  add_library(step_${version} OBJECT plugin.cpp)
  set_target_properties(step_${version} PROPERTIES POSITION_INDEPENDENT_CODE ON)
  target_link_libraries(step_${version} PUBLIC hetero::compiled)
  target_compile_definitions(step_${version} PUBLIC STEP_VERSION=${version})
  target_compile_options(step_${version} PRIVATE $<$<CXX_COMPILER_ID:GNU>:-fno-gnu-unique>) # or it stays loaded
  add_library(plugin_${version} MODULE)
  target_link_libraries(plugin_${version} PRIVATE step_${version})
  hetero_add_kernels(plugin_${version} step.hpp)
  add_dependencies(libraries plugin_${version})
endforeach()
target_link_libraries(plugin_1 PRIVATE hetero::algorithm)
add_library(plugin_without_modules MODULE)
target_link_libraries(plugin_without_modules PRIVATE step_1)
add_dependencies(libraries plugin_without_modules)

# The same objects in one link, where the inline functions meet the archive's definitions of them.
hetero_add_tests(mixed_forms LONG)
target_link_libraries(mixed_forms PRIVATE passing maker_objects user_objects)
