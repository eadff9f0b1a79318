# The kernel compiler's own tests. Its lambdas and random kernels are in the program `kernel`.
set(driver ${PROJECT_SOURCE_DIR}/tools/kernelc/hetero-c++)
set(compile env HETERO_CLANG=${HETERO_CLANG} HETERO_CACHE=${HETERO_CACHE} ${driver} -DHETERO_COMPILED
  "-I$<JOIN:$<TARGET_PROPERTY:hetero::hetero,INTERFACE_INCLUDE_DIRECTORIES>,$<SEMICOLON>-I>")
add_test(NAME "kernelc/what a device cannot run is an error" COMMAND_EXPAND_LISTS
  COMMAND bash ${CMAKE_CURRENT_SOURCE_DIR}/refused.sh ${compile})
add_test(NAME "kernelc/instrumented builds" COMMAND_EXPAND_LISTS COMMAND bash ${CMAKE_CURRENT_SOURCE_DIR}/instrumented.sh ${compile})
add_test(NAME "kernelc/two compilers in one program" COMMAND bash ${CMAKE_CURRENT_SOURCE_DIR}/two_compilers.sh
  ${PROJECT_SOURCE_DIR}/tools/kernelc -DHETERO_CLANG=${HETERO_CLANG} -DHETERO_CACHE=${HETERO_CACHE})
set(HETERO_TEST_RANDOM_ITEMS 1 40 CACHE STRING "The first seed of the vectoriser's random kernels, and how many there are")
add_test(NAME "kernelc/vectors give what a plain loop gives" COMMAND_EXPAND_LISTS
  COMMAND bash ${CMAKE_CURRENT_SOURCE_DIR}/vectorised.sh ${HETERO_TEST_RANDOM_ITEMS} ${compile})
add_test(NAME "kernelc/remarks say which kernels are vectorised" COMMAND_EXPAND_LISTS
  COMMAND bash ${CMAKE_CURRENT_SOURCE_DIR}/remarks.sh ${compile})
set_tests_properties("kernelc/vectors give what a plain loop gives" "kernelc/instrumented builds"
  "kernelc/two compilers in one program" PROPERTIES LABELS long COST 10)

# The user's compiler launches a header's kernels, or the kernel compiler builds the whole file.
foreach(name IN ITEMS listed lambda)
  hetero_add_test_program(flags_${name} OWN_FLAGS LONG flags.cpp)
  target_compile_options(flags_${name} PRIVATE -O3 -ffast-math -march=native -fno-sanitize=all)
  target_link_options(flags_${name} PRIVATE -ffast-math)
  hetero_add_run("kernelc/the bits of a ${name} kernel do not depend on flags" long flags_${name})
endforeach()
hetero_add_kernels(flags_listed flags.hpp)
# Its kernels' own file lacks the flag, but the link still has subnormal numbers flushed to zero.
get_target_property(sources flags_listed SOURCES)
list(FILTER sources INCLUDE REGEX hetero_kernels)
set_source_files_properties(${sources} PROPERTIES COMPILE_OPTIONS -fno-fast-math)
hetero_add_kernels(flags_lambda)
target_compile_definitions(flags_lambda PRIVATE WITH_LAMBDA)

# They are never built: these show the files to clang-tidy.
add_library(kernelc_scripted OBJECT EXCLUDE_FROM_ALL two_compilers/main.cpp two_compilers/other.cpp
  ../math/flags.cpp)
set_source_files_properties(../math/flags.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
target_include_directories(kernelc_scripted PRIVATE ..)
target_link_libraries(kernelc_scripted PRIVATE hetero::hetero)
