#!/usr/bin/env bash
# Usage: report [FLAGS OF hetero-bench]. `./run gpu` puts this beside the programs that it runs. It tests and times each
# kind of GPU that the machine has, and needs nothing but their drivers. The logs go to the current folder.
# HETERO_TEST_FILTER, a pattern such as 'a kernel*', narrows the tests.
set -uo pipefail
here=$(dirname "$(realpath "$0")")
export LD_LIBRARY_PATH=${LD_LIBRARY_PATH:+$LD_LIBRARY_PATH:}$here
unset HETERO_BACKEND
declare -a report=("hetero $(cat "$here/version"), on $(uname -srm)")
declare -i found=0 status=0
declare -ra only=(${HETERO_TEST_FILTER:+"$HETERO_TEST_FILTER"})
report[0]+=${only[*]:+"; only the tests '${only[*]}'"}

# check TITLE LOG COMMAND...: adds the last line of its output to the report.
check() {
  local outcome=passed
  echo "$1..." >&2
  "${@:3}" >"$2" 2>&1 || outcome="FAILED with status $?"
  [[ $outcome == passed ]] || status=1
  report+=("  $1: $outcome; $(grep . "$2" | tail -n 1)")
}

for backend in cuda level_zero; do
  if ! opened=$("$here/hetero-bench" --backend "$backend" --filter 'allocate and free 64' --rounds 1 2>&1); then
    report+=("$backend: $opened")
    continue
  fi
  found+=1
  report+=("$(head -n 1 <<<"$opened")")
  # The suite takes the first device, and the others or the CPU where it needs more.
  declare -a hide=()
  [[ $backend == cuda ]] || hide=(CUDA_VISIBLE_DEVICES=)
  check 'conformance suite' "$backend-conformance.log" env "${hide[@]}" "$here/conformance" '~[huge]' "${only[@]}"
  check kernels "$backend-kernels.log" env HETERO_BACKEND="$backend" "$here/kernel" "${only[@]}"
  if [[ $backend == cuda ]] && command -v compute-sanitizer >/dev/null; then
    check compute-sanitizer cuda-sanitizer.log env HETERO_BACKEND=cuda compute-sanitizer --error-exitcode 1 \
      "$here/kernel" "${only[@]}"
  fi
  check benchmarks "$backend-benchmarks.log" "$here/hetero-bench" --backend "$backend" --filter "^$backend/" "$@"
  report[-1]=${report[-1]%%;*}
  mapfile -t -O ${#report[@]} report < <(tail -n +2 "$backend-benchmarks.log")
done

printf '%s\n' "${report[@]}" | tee report.txt
((found > 0)) || {
  echo 'This machine has no GPU that hetero can use.' >&2
  exit 1
}
echo "Please send us $PWD/report.txt, and the log of any part that failed." >&2
exit "$status"
