# Two shared libraries that hide all but a few functions, and so each have their own copy of hetero's code.
foreach(side maker user)
  add_library(library_${side} SHARED ${side}.cpp)
  target_link_libraries(library_${side} PRIVATE hetero::hetero)
  target_link_options(library_${side} PRIVATE LINKER:-Bsymbolic-functions)
  set_target_properties(library_${side} PROPERTIES CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)
endforeach()
target_sources(cpu PRIVATE passing.cpp)
target_link_libraries(cpu PRIVATE library_maker library_user)
