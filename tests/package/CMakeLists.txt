set(prefix ${CMAKE_CURRENT_BINARY_DIR}/prefix)
set(archive ${CMAKE_CURRENT_BINARY_DIR}/hetero.tar)

add_test(NAME "package: install" COMMAND ${CMAKE_COMMAND} --install ${PROJECT_BINARY_DIR} --prefix ${prefix})
add_test(NAME "package: archive" COMMAND ${CMAKE_COMMAND} -E tar cf ${archive} CMakeLists.txt LICENSE cmake include
  WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
set_tests_properties("package: install" "package: archive" PROPERTIES FIXTURES_SETUP package LABELS build)

foreach(route find_package add_subdirectory FetchContent)
  add_test(NAME "package: ${route}" COMMAND ${CMAKE_CTEST_COMMAND}
    --build-and-test ${CMAKE_CURRENT_SOURCE_DIR}/consumer ${CMAKE_CURRENT_BINARY_DIR}/${route}
    --build-generator ${CMAKE_GENERATOR}
    --build-options -DROUTE=${route} -DHETERO=${PROJECT_SOURCE_DIR} -DHETERO_ARCHIVE=${archive}
      -DCMAKE_PREFIX_PATH=${prefix} -DCMAKE_CXX_COMPILER=${CMAKE_CXX_COMPILER}
    --test-command consumer)
  set_tests_properties("package: ${route}" PROPERTIES FIXTURES_REQUIRED package LABELS build)
endforeach()

add_test(NAME "package: kernels" COMMAND ${HETERO_ON_SOFTWARE_DRIVER}
  bash ${CMAKE_CURRENT_SOURCE_DIR}/kernels.sh ${prefix} ${CMAKE_CXX_COMPILER})
set_tests_properties("package: kernels" PROPERTIES FIXTURES_REQUIRED package LABELS build)
