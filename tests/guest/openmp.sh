#!/usr/bin/env bash
# Usage: openmp.sh PROGRAM. OpenMP's binding of the main thread takes no core from hetero, but taskset's does.
set -euxo pipefail
free=$(OMP_PROC_BIND=false "$1")
bound=$(OMP_PROC_BIND=true OMP_PLACES=threads "$1")
[[ $bound == "$free" ]]
limited=$(OMP_PROC_BIND=true OMP_PLACES=threads "$(dirname "$0")/../support/on_one_core.sh" "$1")
[[ $limited == '1 workers on 1 processors' ]]
