#!/usr/bin/env bash
# Usage: compile_time.sh ROUNDS. Compiles <hetero/hetero.hpp> alone, in turns with the standard and system headers that
# it names, and prints the median round. GSL counts as ours.
set -euo pipefail
include=$(realpath "$(dirname "$0")/../include")
declare -ra compile=("${CXX:-g++}" -std=c++20 -O2 -I "$include" -x c++ -)
declare -r ours='#include <hetero/hetero.hpp>'
mapfile -t headers < <("${compile[@]}" -E -H -o /dev/null <<<"$ours" 2>&1 | sed -n "s|^\.* \($include/.*\)|\1|p")
theirs=$(grep --no-filename '^#include <' "${headers[@]}" | grep -Ev '<(hetero|gsl)/' | sort -u)

milliseconds() {
  local -ri start=${EPOCHREALTIME/[.,]/}
  "${compile[@]}" -c -o /dev/null <<<"$1"
  echo $(((${EPOCHREALTIME/[.,]/} - start) / 1000))
}

for _ in $(seq "$1"); do
  echo "$(milliseconds "$ours") $(milliseconds "$theirs")"
done | awk '{ print $2 / $1, $0 }' | sort -g | awk -v rounds="$1" 'NR == int(rounds / 2) + 1 {
  printf "\nCompile <hetero/hetero.hpp>: %d ms; its standard headers: %d ms; ratio %.2fx, target 0.50x %s\n", $2, $3, $1,
    ($1 >= 0.5 ? "met" : "MISSED") }'
