include(CMakePackageConfigHelpers)

set(hetero_package_dir ${CMAKE_INSTALL_DATADIR}/cmake/hetero)
write_basic_package_version_file(${PROJECT_BINARY_DIR}/heteroConfigVersion.cmake
  COMPATIBILITY AnyNewerVersion ARCH_INDEPENDENT)

install(DIRECTORY include/hetero DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(TARGETS hetero EXPORT heteroTargets)
install(EXPORT heteroTargets NAMESPACE hetero:: DESTINATION ${hetero_package_dir})
install(FILES cmake/heteroConfig.cmake ${hetero_parts} ${PROJECT_BINARY_DIR}/heteroConfigVersion.cmake
  DESTINATION ${hetero_package_dir})
install(DIRECTORY cmake/compiled cmake/algorithm tools/kernelc DESTINATION ${hetero_package_dir} USE_SOURCE_PERMISSIONS)
# A relative link, so that the prefix can be moved.
file(RELATIVE_PATH hetero_driver /${CMAKE_INSTALL_BINDIR} /${hetero_package_dir}/kernelc/hetero-c++)
file(CREATE_LINK ${hetero_driver} ${PROJECT_BINARY_DIR}/hetero-c++ SYMBOLIC)
install(FILES ${PROJECT_BINARY_DIR}/hetero-c++ DESTINATION ${CMAKE_INSTALL_BINDIR})
# The manual, laid out so that its links work.
install(FILES LICENSE README.md CHANGELOG.md DESTINATION ${CMAKE_INSTALL_DATADIR}/doc/hetero)
install(DIRECTORY docs examples DESTINATION ${CMAKE_INSTALL_DATADIR}/doc/hetero
  PATTERN reference EXCLUDE PATTERN CMakeLists.txt EXCLUDE)

if(PROJECT_IS_TOP_LEVEL)
  set(CPACK_GENERATOR TGZ)
  set(CPACK_PACKAGE_FILE_NAME hetero-${PROJECT_VERSION})
  set(CPACK_SOURCE_GENERATOR "")
  include(CPack)
endif()
