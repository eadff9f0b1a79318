#!/usr/bin/env bash
# Usage: hetero-software-driver kernels.sh PREFIX COMPILER. Uses hetero_add_kernels and dispatch from an installed package.
set -euo pipefail
declare -r prefix=$1 compiler=$2
project=$(realpath "$(dirname "$0")/kernels")
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cp -r "$project" "$scratch/my project"
cd "$scratch/my project"
unset HETERO_BACKEND

# expect passes|fails WORDS COMMAND...
expect() {
  local output outcome=passes
  output=$("${@:3}" 2>&1 | tr -s ' \n' ' ') || outcome=fails
  [[ $outcome == "$1" && $output == *"$2"* ]] || {
    echo "'${*:3}' $outcome, and says: $output"
    echo "Expected: it $1, and says: $2"
    exit 1
  }
}

configure() { cmake -B build -DCMAKE_PREFIX_PATH="$prefix" -DCMAKE_CXX_COMPILER="$compiler" "$@"; }
build_and_run() { cmake --build build && build/app; }

mkdir device
echo 'inline int number() { return TENS * 10 + 2; }' >device/number.hpp
configure
expect passes 'answer 42' build_and_run
expect passes 'answer 1' env HETERO_BACKEND=cpu build/app
[[ $(cmake --build build) != *SPIR-V* ]]

echo 'A change to an included header'
echo 'int elsewhere(); inline int number() { return elsewhere(); }' >device/number.hpp
expect fails 'number.hpp:1: error: hetero: the kernel answer calls what a device does not have: elsewhere()' build_and_run
printf '#include <array>\ninline int number() {\n  return std::array{1, 2}.at(TENS);\n}\n' >device/number.hpp
expect fails 'number.hpp:3: error: hetero: the kernel answer calls what a device does not have: std::__throw' build_and_run
echo 'inline int knob = 3; inline int number() { return knob; }' >device/number.hpp
expect fails 'the kernel answer uses a static variable that is not constant: knob' build_and_run
echo 'What only a debugging build, or only PTX, cannot do'
printf 'int elsewhere();\ninline int number() {\n#ifndef NDEBUG\n  elsewhere();\n#endif\n  return 44;\n}\n' >device/number.hpp
expect passes 'built for devices with NDEBUG' build_and_run
expect passes 'answer 44' build/app
printf '#ifdef __NVPTX__\n#error no\n#endif\ninline int number() { return 45; }\n' >device/number.hpp
expect passes 'will not run on CUDA' build_and_run
expect passes 'answer 45' build/app
printf '#include <mutex>\ninline int number() { return 43; }\n' >device/number.hpp
[[ $(cmake --build build 2>&1) != *'will not run'* ]]
expect passes 'answer 43' build/app

echo 'Flags that change the meaning, wherever they are given'
echo 'inline int number() { return IN_OPTIONS + IN_FLAGS + IN_CONFIGURATION + LATE + (char(200) > 0); }' >device/number.hpp
configure -DCMAKE_CXX_FLAGS='-D IN_FLAGS=200 -funsigned-char' -DCMAKE_BUILD_TYPE=My-Own \
  -DCMAKE_CXX_FLAGS_MY-OWN=-Wp,-DIN_CONFIGURATION=30
expect passes 'answer 51231' build_and_run

echo 'Two kernels that cannot be told apart, and a file with none'
mkdir twin
sed 's/= number()/= 7/' kernels.hpp >twin/kernels.hpp
configure -DMORE_KERNELS=twin/kernels.hpp
expect fails 'two files of one name define answer' build_and_run
configure -DMORE_KERNELS=device/number.hpp
expect fails 'defines no HETERO_KERNEL' build_and_run

echo 'Without MPI, hetero::compiled leaves that part out'
grep -rq compiled/mpi.cpp build/CMakeFiles/hetero_compiled.dir
configure -B no_mpi -DMPI_CXX_COMPILER=false -DMPI_SKIP_GUESSING=ON -DCMAKE_DISABLE_FIND_PACKAGE_PkgConfig=ON
expect fails '' grep -r compiled/mpi.cpp no_mpi/CMakeFiles/hetero_compiled.dir

echo 'Without the SPIR-V tools'
expect passes 'Install clang and llvm-spirv' configure -U MORE_KERNELS \
  -DCMAKE_FIND_USE_SYSTEM_ENVIRONMENT_PATH=OFF -DCMAKE_FIND_USE_CMAKE_SYSTEM_PATH=OFF
expect passes 'answer 1' build_and_run
expect fails 'install clang and llvm-spirv' env HETERO_BACKEND=level_zero build/app

echo "Without Level Zero's headers: each system folder is replaced by links to all else in it"
declare -a includes=()
while read -r folder; do
  mirror=$scratch/${#includes[@]}
  mkdir "$mirror"
  find "$folder" -mindepth 1 -maxdepth 1 ! -name level_zero -exec ln -s -t "$mirror" {} +
  includes+=(-isystem "$mirror")
done < <(LC_ALL=C "$compiler" -E -v -x c++ /dev/null 2>&1 | sed -n '/^#include </,/^End/s/^ //p')
"$compiler" -std=c++20 -pthread -nostdinc "${includes[@]}" -I "$prefix/include" main.cpp -o plain
expect passes 'answer 1' ./plain
expect fails 'built without level_zero; install its headers' env HETERO_BACKEND=level_zero ./plain
