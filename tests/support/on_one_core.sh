#!/usr/bin/env bash
# Usage: on_one_core.sh COMMAND... Keeps it on the core that Linux started it on, so that parallel tests spread out.
set -euo pipefail
exec taskset --cpu-list "$(awk '{ print $39 }' /proc/$$/stat)" "$@"
