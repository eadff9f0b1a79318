#!/usr/bin/env bash
# Usage: as_in_manual.sh PAGE COMMAND... The command prints something, and the page has each line of that.
set -euo pipefail
output=$("${@:2}" | sed 's|/[^ ]*/||g')
while IFS= read -r line; do
  grep --fixed-strings --line-regexp -- "${line:?}" "$1" || { echo "$1 lacks '$line'"; exit 1; }
done <<<"$output"
