# An overlay port: it installs the checkout that it lies in.
get_filename_component(SOURCE_PATH "${CMAKE_CURRENT_LIST_DIR}/../../.." ABSOLUTE)
set(VCPKG_BUILD_TYPE release)  # headers only

vcpkg_check_features(OUT_FEATURE_OPTIONS features FEATURES level-zero HETERO_WITH_LEVEL_ZERO mpi HETERO_WITH_MPI)
vcpkg_cmake_configure(SOURCE_PATH "${SOURCE_PATH}" OPTIONS ${features} -DHETERO_BUILD_TESTS=OFF -DHETERO_BUILD_EXAMPLES=OFF)
vcpkg_cmake_install()
vcpkg_cmake_config_fixup(CONFIG_PATH share/cmake/hetero)

# vcpkg keeps programs in tools.
file(REMOVE_RECURSE "${CURRENT_PACKAGES_DIR}/bin")
file(MAKE_DIRECTORY "${CURRENT_PACKAGES_DIR}/tools/${PORT}")
file(CREATE_LINK "../../share/${PORT}/kernelc/hetero-c++" "${CURRENT_PACKAGES_DIR}/tools/${PORT}/hetero-c++" SYMBOLIC)

file(RENAME "${CURRENT_PACKAGES_DIR}/share/doc/hetero" "${CURRENT_PACKAGES_DIR}/share/${PORT}/manual")
file(REMOVE_RECURSE "${CURRENT_PACKAGES_DIR}/share/doc")
file(INSTALL "${CMAKE_CURRENT_LIST_DIR}/usage" DESTINATION "${CURRENT_PACKAGES_DIR}/share/${PORT}")
vcpkg_install_copyright(FILE_LIST "${SOURCE_PATH}/LICENSE")
