#!/usr/bin/env bash
# Usage: remarks.sh HETERO_CXX FLAGS... Each kernel of remarks.cpp gets the remark in its comment, at every width of vector.
set -euo pipefail
cd "$(dirname "$0")"
output=$(HETERO_REMARKS=1 "$@" -c remarks.cpp -o /dev/null -fno-caret-diagnostics 2>&1)
declare -i status=0
while IFS=: read -r line text; do
  remarks=$(grep -E "^(\./)?remarks.cpp:$line:[0-9]+: remark: " <<<"$output" || true)
  if [[ ! $remarks ]] || grep -vE "${text#*// remark: }" <<<"$remarks"; then
    echo "Expected at line $line: ${text#*// remark: }"
    status=1
  fi
done < <(grep -n '// remark: ' remarks.cpp)
exit "$status"
