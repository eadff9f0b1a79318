#!/usr/bin/env bash
# Usage: two_compilers.sh KERNELC_FOLDER CMAKE_OPTIONS... What can go wrong in a program that g++ and clang each build a
# part of ends in the right result, or in an error of the build.
set -euo pipefail
here=$(dirname "$(realpath "$0")")
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
export CCACHE_DIR=$scratch/ccache

cat >shared_closure.cpp <<'END'
int number();
inline auto closure = [](auto... numbers) { return [=] { return (numbers - ...); }; }(number(), 1);
int use() { return closure(); }
END
printf 'void clear(int* values) {\n#pragma omp parallel for\nfor (int i = 0; i < 9; ++i) values[i] = 0;\n}\n' >openmp.cpp
cmake -S "$here/two_compilers" -B . -G Ninja -DCMAKE_CXX_COMPILER=g++ -DKERNELC="$1" "${@:2}" --log-level=WARNING
ninja | tee log
for program in gcc_first clang_first gcc_flags whole_program thread_sanitizer other_sanitizers coverage cached; do
  echo "$program"
  setarch -R "./$program"
done
grep 'kernels.cpp is built by .* without -fsanitize=thread' log
grep 'kernels.cpp is built by .* without --coverage' log

refuses() {
  ninja "$1" >log && return 1
  grep -F "$2" log
}
refuses shared_closure 'closure is a lambda with captures that all files share'
refuses openmp 'this file has OpenMP directives'

echo 'ccache keeps an object for as long as the plugin stays the same'
hits() { ccache --print-stats | awk '/cache_hit/ { sum += $2 } END { print sum }'; }
object=CMakeFiles/cached.dir/kernels.cpp.o
rm "$object"
ninja cached
(($(hits) == 1))
cache=$(sed -n 's/^HETERO_CACHE:[A-Z]*=//p' CMakeCache.txt)
cp -r "$cache" other_cache
cmake . -DHETERO_CACHE="$scratch/other_cache" --log-level=WARNING
ninja "$object"
before=$(hits)
for plugin in other_cache/*.so; do
  echo >>"$plugin"
done
rm "$object"
ninja "$object"
(($(hits) == before))
