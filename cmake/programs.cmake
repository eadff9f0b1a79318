# How the project's own programs are built. None of it reaches a consumer.
set(HETERO_SANITIZE "" CACHE STRING "Sanitizers for the project's own programs, as -fsanitize takes them")
set(CMAKE_CXX_EXTENSIONS OFF)

file(STRINGS ${CMAKE_CURRENT_LIST_DIR}/warnings.txt hetero_warnings)
add_compile_options(${hetero_warnings})

if(HETERO_SANITIZE)
  add_compile_options(-fsanitize=${HETERO_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${HETERO_SANITIZE})
endif()

function(hetero_add_program name)
  add_executable(${name} ${ARGN})
  target_link_libraries(${name} PRIVATE hetero::hetero)
endfunction()
