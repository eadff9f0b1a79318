#!/usr/bin/env bash
# Usage: route.sh ROUTE. Builds and runs a user's project, outside the checkout, that gets hetero by that route.
# `conan` and `vcpkg` are on PATH, from one conda prefix. No registry is reached: stand_ins/ plays their packages.
set -euo pipefail
here=$(dirname "$(realpath "$0")")
scratch=$(mktemp -d)
declare -r here scratch checkout=$here/../.. copy=$scratch/hetero prefix="$scratch/moved prefix"
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
mkdir "$copy"
(cd "$checkout" && git ls-files -z --cached --others --exclude-standard | tar --null --files-from - --create) | tar -C "$copy" -x
version=$(sed -n 's/^  "version": "\(.*\)",$/\1/p' "$copy/cmake/vcpkg/hetero/vcpkg.json")

# configure PROJECT [CMAKE OPTIONS]
configure() {
  rm -rf build
  cp -r "$here/$1/." "$checkout"/examples/{pi.cpp,all_to_all.cpp} "$here/newcomer" .
  cmake -B build -DCMAKE_EXPORT_COMPILE_COMMANDS=ON "-DEVERY_TARGET=${HETERO_TEST_EVERY_TARGET:-OFF}" "${@:2}"
}

# consume PROJECT [CMAKE OPTIONS]: the README's example, with no flag or target of ours.
consume() {
  configure "$@"
  cmake --build build --parallel 2
  build/app
  [[ ! -e build/all_to_all ]] || "$checkout/cmake/mpirun.sh" -n 2 build/all_to_all
  if [[ -e build/newcomer ]]; then
    ctest --test-dir build/newcomer --no-tests=error --output-on-failure
    "$checkout/build/test/on_software_cuda" HETERO_BACKEND=cuda build/newcomer/newcomer
    "$checkout/build/test/on_software_driver" HETERO_BACKEND=level_zero build/newcomer/newcomer
  fi
  [[ $("$checkout/build/test/on_software_cuda" HETERO_BACKEND=cuda build/app) == 3.14159274 ]]
  [[ $("$checkout/build/test/on_software_driver" HETERO_BACKEND=level_zero build/app) == 3.14159274 ]]
  local strays
  strays=$(grep -E '"command":.* -(W|fsanitize|march|DHETERO_[^CKD]|D[A-Z]*_SKIP_)|"file":.*/(tests|examples|benchmarks)/' \
    build/compile_commands.json) || return 0
  echo "The consumer has got flags or sources of ours: $strays"
  return 1
}

# Installs, and then takes away both the sources and the place that it installed to.
install_and_move() {
  cmake -S "$copy" --preset package
  cmake --install "$copy/build/package" --prefix first
  mv first "$prefix"
  rm -rf "$copy"
}

route_include() {
  g++ -std=c++20 -pthread -I "$copy/include" "$checkout/examples/scale.cpp" -o app
  ./app
  # It has no GPU code, on a machine with GPUs.
  g++ -std=c++20 -pthread -I "$copy/include" "$checkout/examples/pi.cpp" -o pi
  [[ $("$checkout/build/test/on_software_driver" "$checkout/build/test/on_software_cuda" ./pi) == 3.14159274 ]]
}

route_prefix() {
  install_and_move
  [[ -s $prefix/share/doc/hetero/docs/recipes.md ]]
  consume installed -DCMAKE_PREFIX_PATH="$prefix" -DWITH_OPTIONS=ON -DEVERY_TARGET=ON
  local output
  output=$(cmake build -DCMAKE_DISABLE_FIND_PACKAGE_MPI=ON 2>&1) && return 1
  grep 'There is no hetero::mpi' <<<"$output"
}

route_cpack() {
  cmake -S "$copy" --preset package
  cmake --build "$copy/build/package" --target package
  tar -xf "$copy/build/package/hetero-$version.tar.gz"
  rm -rf "$copy"
  consume installed -DCMAKE_PREFIX_PATH="$scratch/hetero-$version" ${HETERO_TEST_EVERY_TARGET:+-DWITH_OPTIONS=ON}
}

route_fetch_content() {
  git -C "$copy" init --quiet --initial-branch main
  git -C "$copy" add .
  git -C "$copy" -c user.name=test -c user.email=test@localhost commit --quiet --message Test
  consume fetched -DHETERO_REPOSITORY="file://$copy"
}

route_subdirectory() { consume nested; }

route_kernels() {
  "$copy/run" install-driver "driver's prefix"
  install_and_move
  XDG_CACHE_HOME=$scratch "driver's prefix/bin/hetero-software-driver" bash "$here/kernels.sh" "$prefix" g++
}

route_vcpkg() {
  export VCPKG_ROOT=$scratch/root VCPKG_DISABLE_METRICS=1 VCPKG_BINARY_SOURCES=clear VCPKG_FORCE_SYSTEM_BINARIES=1 \
    X_VCPKG_ASSET_SOURCES='clear;x-block-origin' VCPKG_OVERLAY_PORTS=$here/stand_ins/vcpkg
  cp -r "$(dirname "$(command -v vcpkg)")/../share/vcpkg" "$VCPKG_ROOT"
  ln -s "$(command -v vcpkg)" "$VCPKG_ROOT/vcpkg"
  local -r toolchain=--toolchain=$VCPKG_ROOT/scripts/buildsystems/vcpkg.cmake
  vcpkg install hetero --overlay-ports=hetero/cmake/vcpkg
  vcpkg list hetero | grep -F " $version "
  ls "$VCPKG_ROOT"/installed/*/share/hetero/manual/docs/recipes.md
  bash "$VCPKG_ROOT"/installed/*/tools/hetero/hetero-c++ --hetero-tools
  configure installed "$toolchain" -DWITH_OPTIONS=OFF
  vcpkg install 'hetero[level-zero,mpi]' --overlay-ports=hetero/cmake/vcpkg --recurse
  consume installed "$toolchain" -DWITH_OPTIONS=ON
}

route_conan() {
  export CONAN_HOME=$scratch/conan
  conan profile detect
  conan remote disable '*'
  local package
  for package in ms-gsl/4.0.0 level-zero/1.8.12 openmpi/4.1.4; do
    conan create "$here/stand_ins/conan" --name "${package%/*}" --version "${package#*/}"
  done
  conan create hetero
  find "$CONAN_HOME" -path '*/share/doc/hetero/docs/recipes.md' | grep .
  rm -rf "$copy"
  local wanted action=configure
  for wanted in False True; do
    conan install --requires "hetero/$version" --options "hetero/*:with_level_zero=$wanted" \
      --options "hetero/*:with_mpi=$wanted" --generator CMakeDeps --generator CMakeToolchain --output-folder "$wanted"
    "$action" installed --toolchain "$scratch/$wanted/conan_toolchain.cmake" -DCMAKE_BUILD_TYPE=Release \
      -DCMAKE_CXX_FLAGS_RELEASE=-O0 -DWITH_OPTIONS=$wanted
    action=consume
  done
}

"route_$1"
