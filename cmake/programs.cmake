# How the project's own programs are built. None of it reaches a consumer.
set(HETERO_SANITIZE "" CACHE STRING "Sanitizers for the project's own programs, as -fsanitize takes them")
set(CMAKE_CXX_EXTENSIONS OFF)

file(STRINGS ${CMAKE_CURRENT_LIST_DIR}/warnings.txt hetero_warnings)
add_compile_options(${hetero_warnings})

# Collecting garbage takes up to a sixth of the time that g++ spends on these files. This lets its heap reach 1 GB first.
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  add_compile_options(--param=ggc-min-heapsize=1000000)
endif()

if(HETERO_SANITIZE)
  add_compile_options(-fsanitize=${HETERO_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${HETERO_SANITIZE})
endif()

function(hetero_add_program name)
  add_executable(${name} ${ARGN})
  target_link_libraries(${name} PRIVATE hetero::hetero)
endfunction()
