#!/usr/bin/env bash
# Usage: mpirun.sh OPTIONS... PROGRAM. Open MPI's mpirun, kept to this machine, and allowed to run as root.
exec mpirun --allow-run-as-root --oversubscribe --mca oob_tcp_if_include lo --mca pml ob1 --mca btl self,vader "$@"
