#!/usr/bin/env bash
# Usage: benchmarks.sh BUILD. Installs the benchmarks, and uses them as a user would. No time is judged.
set -euo pipefail
build=$(realpath "$1")
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
cmake --install "$build" --component benchmarks --prefix . >/dev/null
PATH=$scratch/bin:$PATH

# refuses WORDS COMMAND...
refuses() {
  local output
  if output=$("${@:2}" 2>&1) || [[ $output != *"$1"* ]]; then
    echo "'${*:2}' was to fail, and say: $1. It says: $output"
    exit 1
  fi
}

hetero-bench --filter sweep/copy --filter ' KiB' --rounds 1 --json copy.json | grep '^ 5/5 '
[[ $(grep -c '"memcpy ratio"' copy.json) == 5 ]]
hetero-bench-plot copy.json --output copy.svg
grep --quiet memcpy copy.svg

declare -ra few=(--rounds 1 --filter 'core/(copy 4 KiB|2D|saxpy, 128)|dpa/wake')
hetero-bench --backend Checked "${few[@]}" | grep '^checked, Checked'
"$build/on_software_driver" hetero-bench --backend level_zero --device 1 --rounds 1 --filter 'core/copy 4 KiB|dpa/wake' | grep '^ 2/2 '

refuses 'the backends are cpu, cuda, level_zero, checked' hetero-bench --backend metal
refuses 'no index 3 among 1' hetero-bench --device 3
refuses 'no row matches' hetero-bench --filter absent
refuses "--filter '('" hetero-bench --filter '('
refuses "--rounds takes a whole number from 1, not '0'" hetero-bench-mpi --rounds 0
refuses absent/out.json hetero-bench --json absent/out.json
refuses "not the benchmarks' JSON" hetero-bench-plot copy.svg
