#!/usr/bin/env bash
# Usage: vectorised.sh FIRST_SEED COUNT HETERO_CXX FLAGS... Random kernels are vectorised, and give a plain loop's results.
set -euo pipefail
cd "$(dirname "$0")"
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
python3 random_items.py "$1" "$2" "$scratch/random_items.inc"
HETERO_REMARKS=1 "${@:3}" -w -Xclang -mllvm -Xclang -hetero-vectorise-at-any-cost -I"$scratch" vectorised.cpp \
  -o "$scratch/program" 2>"$scratch/remarks" || { cat "$scratch/remarks"; exit 1; }
if grep 'not vectorised' "$scratch/remarks" || (($(grep -c 'is vectorised' "$scratch/remarks") < $2)); then
  echo 'Not all of them were vectorised.'
  exit 1
fi
"$scratch/program"
