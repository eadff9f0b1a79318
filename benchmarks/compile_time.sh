#!/usr/bin/env bash
# Usage: compile_time.sh ROUNDS. Compiles the README's example, header-only and for hetero::compiled, in turns with a file
# that includes only the standard headers which the example gets from hetero. GSL and Level Zero count as ours.
set -euo pipefail
root=$(realpath "$(dirname "$0")/..")
scratch=$(mktemp -d)
declare -r root scratch example=$root/examples/pi.cpp
declare -ra compile=("${CXX:-g++}" -std=c++20 -O2 -I "$root/include")
trap 'rm -rf "$scratch"' EXIT

mapfile -t headers < <("${compile[@]}" -E -H -o /dev/null "$example" 2>&1 | sed -n "s|^\.* \($root/include/.*\)|\1|p")
grep --no-filename -oE '^#include <[a-z_]+>' "${headers[@]}" | sort -u >"$scratch/standard.cpp"

# milliseconds ARGUMENTS...: the compiler's processor time, which other programs disturb less than the clock's.
milliseconds() {
  local -r TIMEFORMAT='%3U %3S'
  local user system
  { time "${compile[@]}" -c -o /dev/null "$@" 2>&3; } 3>&2 2>"$scratch/time" || return
  read -r user system <"$scratch/time"
  echo $((10#${user/[.,]/} + 10#${system/[.,]/}))
}

# row NAME FILE TARGET: prints the round of FILE that has the median ratio.
row() {
  awk '{ print $1 / $2, $0 }' "$2" | sort -g | awk -v name="$1" -v target="$3" '{ rounds[NR] = $0 } END {
    split(rounds[int(NR / 2) + 1], median)
    printf "%-17s %6d ms, %4.1f times the %d ms of the standard headers; at most %s, %s\n", name, median[2], median[1],
      median[3], target, (median[1] <= target ? "met" : "MISSED") }'
}

for _ in $(seq "$1"); do
  standard=$(milliseconds "$scratch/standard.cpp")
  compiled=$(milliseconds -DHETERO_COMPILED -DHETERO_COMPILED_LEVEL_ZERO "$example")
  header_only=$(milliseconds "$example")
  echo "$compiled $standard" >>"$scratch/compiled"
  echo "$header_only $standard" >>"$scratch/header_only"
done

printf "\nCompiling the README's example with %s -O2\n" "${compile[0]}"
row header-only "$scratch/header_only" 8
row hetero::compiled "$scratch/compiled" 2
