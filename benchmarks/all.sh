#!/usr/bin/env bash
# Usage: all.sh BUILD [FLAGS]. Runs every row that the flags select, each under the launcher that it needs. The JSON
# files and the plot go to BUILD/results.
set -euo pipefail
here=$(dirname "$(realpath "$0")")
declare -r here build=$1 results=$1/results
declare -r single=$build/benchmarks/hetero-bench job=$build/benchmarks/hetero-bench-mpi mpirun=$here/../cmake/mpirun.sh
declare -ra given=("${@:2}")
declare -a tuned=(--mca btl_vader_single_copy_mechanism none --mca btl_vader_eager_limit 32768)
declare -i ran=0

for flag in "${given[@]}"; do
  case $flag in
    -h | --help) exec "$single" --help ;;
    --list) "$single" "${given[@]}" || true; exec "$job" "${given[@]}" ;;
    --json*) echo "The JSON files go to $results." >&2; exit 2 ;;
    --b*) declare -r backend_chosen=yes ;;
  esac
done
"$single" --list "${given[@]}" >/dev/null || (($? == 1)) || exit 2
rm -rf "$results"
mkdir -p "$results"

# part FILE TITLE [LAUNCHER...] -- PROGRAM [FLAGS]: runs it, unless that would leave it no row.
part() {
  local -r file=$1 title=$2
  local -a launcher=()
  for _ in "${@:3}"; do
    [[ $3 == -- ]] && break
    launcher+=("$3")
    shift
  done
  shift 3
  "$@" "${given[@]}" --list >/dev/null || return 0
  printf '\n%s\n' "$title"
  "${launcher[@]}" "$@" "${given[@]}" --json "$results/$file.json"
  ran+=1
}

part single 'One process' -- "$single"
part dma "DMA, beside Open MPI's shared-memory windows" \
  "$mpirun" -n 2 --bind-to none --mca osc sm -- "$job" --filter '^(dma|sweep/put)/'

# Open MPI has a best setting for small blocks and one for large, so a row is met only if it is met beside both.
declare -ra crowd=("$job" --filter '^alltoall/64 KiB, PeerBuffer')
part alltoall 'All-to-all, 2 ranks; Open MPI by default' "$mpirun" -n 2 -- "$job" --filter alltoall/
part alltoall-tuned 'All-to-all, 2 ranks; Open MPI tuned' "$mpirun" -n 2 "${tuned[@]}" -- "$job" --filter alltoall/
part crowd 'All-to-all, 8 ranks; Open MPI by default' "$mpirun" -n 8 -- "${crowd[@]}"
part crowd-tuned 'All-to-all, 8 ranks; Open MPI tuned' "$mpirun" -n 8 "${tuned[@]}" -- "${crowd[@]}"
part two-hosts '2 hosts joined by TCP' \
  "$here/../tests/mpi/two_hosts.sh" 1 -- "$job" --threaded-mpi --filter 'ordinary|sleeps|^calls/'

if [[ ! -v backend_chosen ]]; then
  part checked 'The cost of checking' -- "$single" --backend checked --filter ^checked/
  # The software driver's bandwidth would say nothing.
  for version in 1.13 1.3; do
    part "level-zero-$version" "Level Zero, on the software driver as version $version" "$build/on_software_driver" \
      ZE_ENABLE_VALIDATION_LAYER=0 SOFT_ZE_EAGER=1 "SOFT_ZE_MACHINE=$version dg2" -- "$single" --backend level_zero --filter append
  done
fi
if [[ ${given[*]} != *--f* ]]; then
  [[ "${given[*]} --rounds 5" =~ --r[a-z]*[=\ ]([0-9]+) ]]
  bash "$here/compile_time.sh" "${BASH_REMATCH[1]}"
fi

((ran > 0)) || { echo 'No row matches --filter; --list names them all.' >&2; exit 2; }
if grep --quiet '"sweep/' "$results"/*.json; then
  "$here/plot.py" --output "$results/speed.png" "$results"/*.json
  printf '\nThe plot is %s\n' "$results/speed.png"
fi
