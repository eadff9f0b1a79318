#!/usr/bin/env bash
# Usage: count_lines.sh COMMAND...
# Compares the example with wc -l.
set -euo pipefail
declare -ra program=("$@")
cd "$(mktemp -d)"
trap 'rm -rf "$PWD"' EXIT

expect() {
  [[ $1 == "$2" ]] || {
    echo "expected '$2', got '$1'"
    exit 1
  }
}

: >empty
printf 'no newline at the end\nof this' >unfinished
printf '\xef\xbb\xbfone\r\ntwo\rthree\0\r\n' >'mixed endings'
head -c 3145729 <(yes '') >only_newlines
seq 2000000 >numbers
truncate -s 4G sparse
seq 1000 >>sparse
for file in empty unfinished 'mixed endings' only_newlines numbers sparse; do
  expect "$("${program[@]}" "$file" | grep '^lines: ')" "lines: $(wc -l <"$file")"
done
expect "$(seq 300000 | "${program[@]}" /dev/stdin | grep '^lines: ')" 'lines: 300000'

# Progress shows on a terminal, and nowhere else.
slowly="(seq 200000; sleep 0.4; seq 200000) | ${program[*]@Q} /dev/stdin"
expect "$(script --quiet --command "$slowly" /dev/null </dev/null | grep -c 'MiB read')" 1
expect "$(bash -c "$slowly" | grep -c 'MiB read' || true)" 0

expect "$("${program[@]}" missing 2>&1 || echo "status $?")" $'count_lines: cannot open missing: No such file or directory\nstatus 1'
expect "$("${program[@]}" . 2>&1 >/dev/null || echo "status $?")" $'count_lines: cannot read .: Is a directory\nstatus 1'
