# Compiles the tests' kernels to SPIR-V. A program that links level_zero_kernels finds them by spirv_files.hpp.
string(REGEX REPLACE ".*llvm-spirv" clang clang ${HETERO_SPIRV_READER})
find_program(HETERO_TEST_OPENCL_CLANG ${clang} REQUIRED DOC "A clang of the same version as llvm-spirv")

foreach(name basic fp64 unresolved)
  add_custom_command(OUTPUT ${name}.spv DEPENDS ${name}.cl BYPRODUCTS ${name}.bc VERBATIM
    COMMAND ${HETERO_TEST_OPENCL_CLANG} -c -cl-std=CL1.2 -target spir64 -O2 -emit-llvm ${CMAKE_CURRENT_SOURCE_DIR}/${name}.cl
      -o ${name}.bc
    COMMAND ${HETERO_SPIRV_READER} --spirv-max-version=1.2 ${name}.bc -o ${name}.spv)
  list(APPEND modules ${name}.spv)
endforeach()

add_library(level_zero_kernels INTERFACE ${modules})
target_compile_definitions(level_zero_kernels INTERFACE HETERO_SPIRV_DIR="${CMAKE_CURRENT_BINARY_DIR}")
target_include_directories(level_zero_kernels INTERFACE ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(level_zero_kernels INTERFACE hetero::level_zero)
