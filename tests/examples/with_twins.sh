#!/usr/bin/env bash
# Usage: with_twins.sh PROGRAM NAME. The example prints the same bits on every backend, and is at most a fifth longer than
# its twin.
set -euo pipefail
expected=$(HETERO_BACKEND=cpu "$1" "$2")
for backend in checked level_zero cuda; do
  output=$(HETERO_BACKEND=$backend "$1" "$2")
  [[ $output == "$expected" ]] || { echo "$backend gives '$output', and the CPU '$expected'"; exit 1; }
done

cd "$(dirname "$0")/../../examples/$2"
lines_of_code() { cat problem.hpp "$@" | grep -cvE '^ *(//|$)'; }
ours=$(lines_of_code kernels.hpp hetero.cpp)
twin=$(lines_of_code openmp.cpp)
echo "$expected; $ours lines, and the twin has $twin"
((5 * ours <= 6 * twin))
