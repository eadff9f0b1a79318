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
target_include_directories(passing PRIVATE ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(passing PRIVATE hetero::compiled ${catch_main})

hetero_add_tests(libraries)
target_link_libraries(libraries PRIVATE passing library_maker library_user)

# The same objects in one link, where the inline functions meet the archive's definitions of them.
hetero_add_tests(mixed_forms)
target_link_libraries(mixed_forms PRIVATE passing maker_objects user_objects)
