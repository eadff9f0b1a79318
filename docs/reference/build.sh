#!/usr/bin/env bash
# Usage: build.sh [MORE HEADERS]. Builds the API reference in build/docs/html, and fails on any warning but one: a data
# member or a type alias may go without a comment.
set -euo pipefail
cd "$(dirname "$(realpath "$0")")/../.."
rm -rf build/docs
mkdir -p build/docs
output=$({ cat docs/reference/Doxyfile && echo "INPUT += $*"; } | doxygen - 2>&1) || { echo "$output" >&2; exit 1; }
if grep -vE '^$|\((variable|typedef)\) of .* is not documented' <<<"$output" >&2; then
  exit 1
fi
echo "The reference is $PWD/build/docs/html/index.html"
