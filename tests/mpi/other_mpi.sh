#!/usr/bin/env bash
# Usage: other_mpi.sh BUILD COMPILER mpich|openmpi. Builds the MPI tests with another MPI's compiler, and runs them on one
# host and on two. BUILD has the test preset's archive, whose MPI part they do not use.
set -euo pipefail
tests=$(dirname "$(realpath "$0")")/..
declare -r tests program=$1/mpi-tests-$3
declare -ra all=("$program" --order decl '[mpi]')
export HETERO_BACKEND=cpu

printf '#include "mpi/%s.cpp"\n' alltoall calls faults one_sided samples |
  "$2" -std=c++20 -Werror -Wall -DHETERO_COMPILED -I "$tests" -I "$tests/../include" \
    -x c++ - -x none "$1/libhetero_compiled.a" -lCatch2WithMain -o "$program"

if [[ $3 == mpich ]]; then
  timeout 300 mpirun.mpich -n 1 "${all[@]}"
  timeout 300 mpirun.mpich -n 2 "${all[@]}"
  timeout 300 mpirun.mpich -n 2 "$program" '[mpi-pair]'
  HETERO_TEST_THREAD_LEVEL=0 timeout 300 mpirun.mpich -n 2 "$program" 'a wait for a rank*'
  # These make the one machine act as two hosts.
  MPIR_CVAR_NUM_CLIQUES=2 timeout 300 mpirun.mpich -n 3 "${all[@]}"
  MPIR_CVAR_NUM_CLIQUES=2 HETERO_TEST_THREAD_LEVEL=0 timeout 300 mpirun.mpich -n 2 "${all[@]}"
  for _ in {1..5}; do
    MPIR_CVAR_NUM_CLIQUES=2 timeout 300 mpirun.mpich -n 2 "$program" '[mpi-finalize]'
  done
else
  timeout 300 "$tests/../cmake/mpirun.sh" -n 3 "${all[@]}"
  timeout 300 "$tests/mpi/two_hosts.sh" 2 "${all[@]}"
fi
