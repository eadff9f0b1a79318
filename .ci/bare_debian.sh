#!/usr/bin/env bash
# Usage, as root: bare_debian.sh FOLDER. Runs the README's two commands on the last commit, in a new minimal Debian 12.
set -euo pipefail
checkout=$(realpath "$(dirname "$0")/..")
root=$(realpath --canonicalize-missing "$1")
declare -r checkout root
debootstrap --variant=minbase bookworm "$root" >/dev/null
cp /etc/hosts "$root/etc"
git -C "$checkout" archive --prefix=hetero/ HEAD | tar -C "$root" -x

# Not chroot, inside which the tests could not make their own namespaces.
# shellcheck disable=SC2016 # the inner shell expands them
unshare --mount --pid --fork --kill-child bash -euc '
  mount --bind "$0" "$0"
  cd "$0"
  mount -t proc proc proc
  mount --rbind /sys sys
  mount --rbind /dev dev
  pivot_root . mnt
  umount --lazy /mnt
  cd /hetero
  if command -v g++ cmake make; then exit 1; fi
  ./run demo
  ./run test' "$root"
