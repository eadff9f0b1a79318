#!/usr/bin/env bash
# Usage: layout.sh include/hetero. Fails if an include points the wrong way, or a folder names what it must not know.
set -euo pipefail
cd "$1"

# A folder may include itself, the folders named here, and all that those may include. `values` stands for the files
# of core/ that hold plain values. A `door` is a header at the top, and may include anything.
declare -rA above=(
  [door]=''
  [values]=''
  [kernel]=''
  [math]=''
  [detail/base]='values kernel'
  [detail/os]=detail/base
  [detail/backend]=detail/os
  [detail/observe]=detail/backend
  [detail/sync]=detail/observe
  [detail/memory]=detail/sync
  [detail/list]=detail/memory
  [detail/launch]='detail/list core'
  [detail/core]=detail/launch
  [core]=detail/core
  [backends/cpu]=core
  [backends/checked]=backends/cpu
  [backends/gpu]=core
  [backends/level_zero]=backends/gpu
  [backends/cuda]=backends/gpu
  [backends/auto]='backends/checked backends/cuda backends/level_zero'
  [algorithm]=core
  [dma]=core
  [dpa]=dma
  [mpi]=dpa
  [compat]='backends/level_zero door'
)
declare -i status=0

complain() {
  echo "$1"
  status=1
}

# Sets `layer` to the key in `above` of the file $1, or to `door`.
find_layer() {
  case $1 in
    core/error.[hi]pp | core/manager_options.hpp | core/properties.hpp | core/region.hpp) layer=values ;;
    detail/*/* | backends/*/*) layer=${1%"/${1#*/*/}"} ;;
    */*) layer=${1%%/*} ;;
    *) layer=door ;;
  esac
}

# Adds the layer $1, and all below it, to `allowed`.
allow() {
  [[ $allowed != *" $1 "* ]] || return 0
  allowed+="$1 "
  local lower
  for lower in ${above[$1]}; do
    allow "$lower"
  done
}

# is_system HEADER: whether it is the operating system's. Standard C++ headers have no suffix.
is_system() {
  [[ $1 == csignal || ($1 == *.h && ! $1 =~ ^(level_zero/.*|mpi\.h|[a-z]*intrin\.h|cpuid\.h|cxxabi\.h)$) ]]
}

check_includes() {
  local layer allowed=' ' line header
  find_layer "$1"
  local -r own=$layer
  [[ $own != door ]] || return 0
  if [[ ! -v above[$own] ]]; then
    complain "$1: $own is not in the layout"
    return
  fi
  allow "$own"
  while IFS=: read -r line header; do
    if [[ $header == hetero/* ]]; then
      find_layer "${header#hetero/}"
      [[ $allowed == *" $layer "* ]] || complain "$1:$line: $own may not include <$header>"
    elif [[ $header == '"'* ]]; then
      complain "$1:$line: write the include as <hetero/...>"
    elif is_system "$header" && [[ $own != detail/os ]]; then
      complain "$1:$line: <$header> belongs in detail/os"
    fi
  done < <(grep -nE '^ *# *include' "$1" | sed -E 's/: *# *include *<?/:/; s/>.*//')
}

# forbid [--exclude=FILE]... PATTERN REASON FOLDER...
forbid() {
  local -a options=()
  while [[ $1 == --* ]]; do
    options+=("$1")
    shift
  done
  local -i found=0
  grep -rnE "${options[@]}" "$1" "${@:3}" || found=$?
  ((found == 1)) || complain "$2"
}

while read -r file; do
  check_includes "$file"
done < <(find . -type f -printf '%P\n' | sort)

# Comments may give a backend as an example.
forbid '^[^/]*(\b(Cpu|LevelZero|Checked|Cuda)\b|\b(cpu|checked|gpu|level_zero|ze|cuda|cu)::)' 'These folders may not name a backend' \
  core detail algorithm dma dpa mpi
forbid '[Ll]evel[ _]?[Zz]ero|\b(ze_|ZE_|ze[A-Z]|ze::|cu[A-Z])|Intel|NVIDIA|CUDA|[Cc]uda' 'backends/gpu may name no vendor' \
  backends/gpu
# A format says which code a device runs, and never whose device it is. So only a backend's entry names one, and nothing
# compares the formats of two devices, as a cast would need.
forbid --exclude=cuda.hpp --exclude=level_zero.hpp 'CodeFormat::(ptx|spirv)' "Only a backend's entry may name its format" .
forbid '\bformat *[!=]=( *[^ C]| *C[^o])' "A format may be compared only with the host's" .
forbid '^[^/]*(\bPTX\b|SPIR-V|\bptx\b|\bspirv\b)' 'These folders may not name a code format' \
  core detail algorithm dma dpa mpi backends/{auto,checked,cpu,gpu}
exit "$status"
