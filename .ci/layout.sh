#!/usr/bin/env bash
# Usage: layout.sh include/hetero. Fails if a folder includes one that it may not, or names a backend that it must not know.
set -euo pipefail
cd "$1"

declare -rA may_include=(
  [kernel]=''
  [base]=''
  [core]='base kernel'
  [cpu]='base core'
  [level_zero]='base core kernel'
  [checked]='base core cpu'
  [dma]='base core'
  [dpa]='base core dma'
  [mpi]='base core dma dpa'
  [compat]='core level_zero'
)

declare -i status=0
for folder in */; do
  folder=${folder%/}
  allowed="$folder ${may_include[$folder]?is not in the layout}"
  if grep -rnE '^ *# *include *("|<hetero/)' "$folder" | grep -vE "<hetero/(${allowed// /|})/"; then
    echo "$folder may include only: $allowed"
    status=1
  fi
  if [[ $folder =~ ^(core|dma|dpa|mpi)$ ]] && grep -rnE '\b(Cpu|LevelZero|Checked)\b|\b(cpu|level_zero)::' "$folder"; then
    echo "$folder may not name a backend"
    status=1
  fi
done
exit "$status"
