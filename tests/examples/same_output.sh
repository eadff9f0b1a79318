#!/usr/bin/env bash
# Usage: same_output.sh PROGRAM NAME. The example succeeds, and prints the same, on every backend.
set -euo pipefail
expected=$(HETERO_BACKEND=cpu "$1" "$2")
for backend in checked level_zero cuda; do
  output=$(HETERO_BACKEND=$backend "$1" "$2")
  [[ $output == "$expected" ]] || { echo "$backend gives '$output', and the CPU '$expected'"; exit 1; }
done
echo "$expected"
