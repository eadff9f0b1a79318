#!/usr/bin/env bash
# Usage: hetero-software-driver kernels.sh PREFIX COMPILER. Uses hetero_add_kernels and hetero-c++ from an installed package.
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

configure() { cmake -B build -DCMAKE_PREFIX_PATH="$prefix" -DCMAKE_CXX_COMPILER="$compiler" -DHETERO_CACHE="$scratch/cache" "$@"; }
build_and_run() { cmake --build build --target app_STATIC && build/app_STATIC; }

mkdir device
echo 'inline int number() { return TENS * 10 + 2; }' >device/number.hpp
configure
cmake --build build --parallel 2
for kind in STATIC SHARED INTERFACE; do
  expect passes '42 and 43 on the GPU' "build/app_$kind"
  expect passes '42 and 43 on the CPU' env HETERO_BACKEND=cpu "build/app_$kind"
done
[[ $(cmake --build build) != *Building* ]]

echo 'A change to an included header'
echo 'int elsewhere(); inline int number() { return elsewhere(); }' >device/number.hpp
expect fails 'number.hpp:1:47: error: hetero: the kernel answer calls elsewhere()' build_and_run
printf 'int elsewhere();\ninline int number() {\n#ifndef NDEBUG\n  elsewhere();\n#endif\n  return 44;\n}\n' >device/number.hpp
expect fails 'calls elsewhere()' build_and_run

echo 'The checked backend reports a lambda that has no code for a GPU'
echo 'inline int number() { return 43; }' >device/number.hpp
sed -i 's/one_more(list), gpu/add_number(list, 2), gpu/' main.cpp
expect passes '43 and 45 on the CPU' build_and_run
expect fails 'give the file that launches it to hetero_add_kernels' env HETERO_BACKEND=checked build/app_STATIC
cp "$project/main.cpp" .

echo 'Flags that change the meaning, wherever they are given; and Ninja'
echo 'inline int number() { return IN_OPTIONS + IN_FLAGS + IN_CONFIGURATION + LATE + (char(200) > 0); }' >device/number.hpp
rm -r build
configure -G Ninja -DCMAKE_CXX_FLAGS='-D IN_FLAGS=200 -funsigned-char' -DCMAKE_BUILD_TYPE=My-Own \
  -DCMAKE_CXX_FLAGS_MY-OWN=-Wp,-DIN_CONFIGURATION=30
expect passes '51231 and 51232 on the GPU' build_and_run
echo 'inline int number() { return 5; }' >device/number.hpp
expect passes '5 and 6 on the GPU' build_and_run
expect passes 'no work to do' cmake --build build --target app_STATIC

echo 'Two kernels of one name, in files of one name'
mkdir twin
sed 's/= number()/= 7/' kernels.hpp >twin/kernels.hpp
configure -DMORE_KERNELS=twin/kernels.hpp
expect passes '5 and 6 on the GPU' build_and_run

echo 'hetero-c++ under Make'
# shellcheck disable=SC2016 # Make expands them
printf 'CPPFLAGS = -Idevice\nplain: main.o lambda.o\n\t$(CXX) $^ -o $@\n' >Makefile
make --jobs 2 CXX="'$prefix/bin/hetero-c++'"
expect passes '5 and 6 on the GPU' ./plain
expect fails 'kernels need no-such-clang' env HETERO_CLANG=no-such-clang "$prefix/bin/hetero-c++" -c main.cpp

echo 'Without MPI, hetero::compiled leaves that part out'
grep -q compiled/mpi.cpp build/build.ninja
configure -B no_mpi -DMPI_CXX_COMPILER=false -DMPI_SKIP_GUESSING=ON -DCMAKE_DISABLE_FIND_PACKAGE_PkgConfig=ON
expect fails '' grep -r compiled/mpi.cpp no_mpi/CMakeFiles/hetero_compiled.dir

echo 'Without the tools'
expect passes 'run only on the CPU' configure -U MORE_KERNELS -DHETERO_CLANG=no-such-clang
expect passes '5 and 6 on the CPU' build_and_run
expect fails 'CMake has said which tools it lacks' env HETERO_BACKEND=level_zero build/app_STATIC

echo "Without Level Zero's headers: each system folder is replaced by links to all else in it"
declare -a includes=()
while read -r folder; do
  mirror=$scratch/${#includes[@]}
  mkdir "$mirror"
  find "$folder" -mindepth 1 -maxdepth 1 ! -name level_zero -exec ln -s -t "$mirror" {} +
  includes+=(-isystem "$mirror")
done < <(LC_ALL=C "$compiler" -E -v -x c++ /dev/null 2>&1 | sed -n '/^#include </,/^End/s/^ //p')
"$compiler" -std=c++20 -pthread -nostdinc "${includes[@]}" -I "$prefix/include" -I device main.cpp lambda.cpp -o plain
expect passes '5 and 6 on the CPU' ./plain
expect fails 'built without level_zero; install its headers' env HETERO_BACKEND=level_zero ./plain
