#!/usr/bin/env bash
# Usage: instrumented.sh HETERO_CXX FLAGS... What flags add to the host's code stays out of a GPU's, and a sanitizer sees the CPU's.
set -euo pipefail
source=$(dirname "$(realpath "$0")")/instrumented.cpp
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
for flags in '-O0 -g' '-O2 -g -D_FORTIFY_SOURCE=2 -fstack-protector-all -fPIC -fsemantic-interposition -fno-rtti' '-O1 --coverage -fno-builtin -save-temps' \
  '-O1 -fprofile-instr-generate -fcoverage-mapping' '-O1 -g -fsanitize=address,undefined'; do
  echo "$flags"
  # shellcheck disable=SC2086 # several words
  "$@" $flags "$source" -o program
  ./program | grep -xE '(3 14 25; )+2 failures, 6 words'
done
./program beyond 2>log && exit 1
grep 'heap-buffer-overflow' log
"$@" -frounding-math -c "$source" 2>log && exit 1
grep 'without -frounding-math' log
