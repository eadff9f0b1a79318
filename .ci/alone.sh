#!/usr/bin/env bash
# Usage: alone.sh FOLDER CLANG [FLAGS] <FILES. Compiles each file alone.
# Most of the time would go to the same includes, over and over. So a file starts from the largest of a few headers,
# precompiled in FOLDER, that it includes anyway. That shows it no declaration that it would not see by itself.
set -euo pipefail
declare -rx folder=$1 largest_first='dpa/detail/context_state detail/list/list_state detail/list/timeline core/command_list core/event core/error'
declare -ra clang=("${@:2}")

# precompile CLANG... HEADER
precompile() {
  local -r header=${*: -1}
  "${@:1:$#-1}" -fpch-instantiate-templates -include "hetero/$header.hpp" -x c++-header /dev/null \
    -o "$folder/${header//\//-}.pch"
}

# compile CLANG... FILE
compile() {
  local -ra command=("${@:1:$#-1}" -include "${*: -1}" -x c++ /dev/null)
  local included header
  included=$("${command[@]}" -MM) || return
  for header in $largest_first; do
    if [[ $included == *"/hetero/$header.hpp"* ]]; then
      exec "${command[@]}" -fsyntax-only -include-pch "$folder/${header//\//-}.pch"
    fi
  done
  exec "${command[@]}" -fsyntax-only
}

# for_each_word FUNCTION
for_each_word() {
  export -f "${1?}"
  xargs -P "$(nproc)" -n 1 bash -c "$1"' "$@"' - "${clang[@]}"
}

mkdir -p "$folder"
for_each_word precompile <<<"$largest_first"
for_each_word compile
