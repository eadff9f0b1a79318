#!/usr/bin/env bash
# Neither the compiler nor its flags change a bit of <hetero/math.hpp>.
set -euo pipefail
cd "$(dirname "$0")"
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
declare -r clang=${HETERO_CLANG:-clang++-19}
for compile in 'g++ -O0' 'g++ -O2 -march=native' 'g++ -O1 -march=native -ffast-math' "$clang -O1 -march=native" \
  "$clang -O1 -march=native -ffast-math"; do
  $compile -std=c++20 -w -I../../include -I.. -c flags.cpp -o "$scratch/flags.o"
  g++ "$scratch/flags.o" -o "$scratch/flags"
  echo "$("$scratch/flags") $compile"
done | tee "$scratch/digests"
[[ $(cut -d ' ' -f 1,2 "$scratch/digests" | uniq | wc -l) == 1 ]]
