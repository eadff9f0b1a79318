#!/usr/bin/env bash
# Usage: two_hosts.sh RANKS_EACH [MPIRUN OPTIONS] PROGRAM...
# Runs a job on two hosts that exist only for it: private namespaces, joined by a veth pair, with no way out.
set -euo pipefail
declare -r near=10.77.0.1 far=10.77.0.2 network=10.77.0.0/24
self=$(realpath "$0")

furnish() {
  hostname "$1"
  mount -t tmpfs shm /dev/shm
  ip link set lo up
}

case $1 in
  "$far") # as mpirun's remote shell
    exec nsenter --target "$FAR_HOST" --net --uts --mount --ipc sh -c "${*:2}"
    ;;
  --far-host)
    furnish far
    exec sleep infinity
    ;;
  --near-host)
    furnish near
    unshare --net --uts --mount --ipc "$self" --far-host &
    export FAR_HOST=$!
    until [[ $(<"/proc/$FAR_HOST/comm") == sleep ]]; do sleep 0.02; done
    ip link add near type veth peer name far netns "$FAR_HOST"
    ip address add "$near/24" dev near
    ip link set near up
    nsenter --target "$FAR_HOST" --net sh -c "ip address add $far/24 dev far && ip link set far up"
    TMPDIR=/dev/shm mpirun --allow-run-as-root --host "$near:$2,$far:$2" -n $((2 * $2)) --bind-to none \
      --mca plm_rsh_agent "$self" --mca pml ob1 --mca btl self,vader,tcp --mca mpi_yield_when_idle 1 \
      --mca btl_tcp_if_include "$network" --mca oob_tcp_if_include "$network" "${@:3}"
    ;;
  *)
    exec unshare --map-root-user --net --uts --mount --ipc --pid --fork --mount-proc --kill-child "$self" --near-host "$@"
    ;;
esac
