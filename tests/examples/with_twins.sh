#!/usr/bin/env bash
# Usage: with_twins.sh PROGRAM NAME. The example prints the same bits on every backend, and is at most a fifth longer than
# its twin.
set -euo pipefail
bash "$(dirname "$0")/same_output.sh" "$@"

cd "$(dirname "$0")/../../examples/$2"
lines_of_code() { cat problem.hpp "$@" | grep -cvE '^ *(//|$)'; }
ours=$(lines_of_code kernels.hpp hetero.cpp)
twin=$(lines_of_code openmp.cpp)
echo "$ours lines, and the twin has $twin"
((5 * ours <= 6 * twin))
