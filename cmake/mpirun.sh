#!/usr/bin/env bash
# Usage: mpirun.sh OPTIONS... PROGRAM. Open MPI's mpirun, kept to this machine, and allowed to run as root.
# Version 5 cannot be held to the loopback interface: it stops at that flag, but passes over the variable.
export OMPI_MCA_oob_tcp_if_include=lo
exec mpirun --allow-run-as-root --oversubscribe --mca pml ob1 --mca btl self,vader "$@"
