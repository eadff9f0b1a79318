#!/usr/bin/env bash
# Usage: refused.sh HETERO_CXX FLAGS... Each kernel of refused.cpp is an error of its own, at the user's line.
set -euo pipefail
cd "$(dirname "$0")"
output=$("$@" -c refused.cpp -o /dev/null -ferror-limit=0 2>&1) && exit 1
declare -i status=0 count=0
while IFS=: read -r file line text; do
  count+=1
  grep -E "^(\./)?$file:$line:[0-9]+: error: .*hetero: " <<<"$output" | grep -qF "${text#*// error: }" || {
    echo "Expected at $file:$line: ${text#*// error: }"
    status=1
  }
done < <(grep -n '// error: ' refused.cpp per_device.hpp)
[[ $output == *"$count errors generated"* ]] || status=1
# The chain of calls, from the kernel inwards.
[[ $output =~ refused.cpp:[0-9]+:\ in\ the\ kernel[[:space:]]+refused.cpp:[0-9]+:\ in\ outer[[:space:]]+refused.cpp:[0-9]+:\ in\ inner ]] || status=1
((status == 0)) || echo "$output"
exit "$status"
