# shellcheck shell=bash disable=SC2154,SC2034 # hetero-c++ sources this, and shares its variables
# Usage: hetero-c++ --hetero-launch CLANG CACHE ID COUNT LAUNCHER... COMPILER ARGUMENTS...
# As a target's compiler launcher, builds each file that has -DHETERO_KERNEL_FILE with CLANG in place of COMPILER, which
# CMake knows as ID. The target's own launcher, such as ccache, has COUNT words.

declare -r HETERO_CLANG=$2 HETERO_CACHE=$3 id=$4 count=$5
shift 5
[[ " $* " == *' -DHETERO_KERNEL_FILE '* && " $* " != *' c++-header '* ]] || exec "$@"
declare -ra launcher=("${@:1:count}")
declare -r compiler=${*:count+1:1}
shift "$((count + 1))"

[[ " $* " != *' -DHETERO_DETAIL_REMARKS '* ]] || HETERO_REMARKS=1
find_tools
build_plugin
choose_flags
for file in "${sources[@]}"; do
  before+=(-Xclang -fdepfile-entry="$file")
done

# Objects of two compilers can share their code, but neither their instrumentation nor their precompiled headers.
same=false
[[ $id != Clang || $(realpath "$compiler") != "$(realpath "$clang")" ]] || same=true
declare -a flags=()
while (($#)); do
  case $1 in
    -Xclang)
      [[ $2 != -include-pch ]] || shift 2
      [[ $2 == *.pch ]] || flags+=("$1" "$2")
      shift
      ;;
    -include)
      flags+=(-Xclang "$1" -Xclang "$2")
      shift
      ;;
    -fsanitize=*thread* | --coverage | -ftest-coverage | -fprofile-* | -fcoverage-*)
      if $same; then
        flags+=("$1")
      else
        echo "hetero: ${*: -1} is built by $clang, and so without $1" >&2
        flags+=(-DHETERO_DETAIL_NO_LOOPS)
      fi
      ;;
    -fsingle-precision-constant | -fsso-struct=*) fail "${*: -1} has kernels, and clang cannot give it the meaning of $1" ;;
    -W[pal],*) flags+=("$1") ;;
    -Werror* | -pedantic-errors) ! $same || flags+=("$1") ;;
    *) flags+=("$1") ;;
  esac
  shift
done

if [[ $id == GNU ]]; then
  # The same standard library, and the same names for what is in it.
  before+=(--target="$("$compiler" -dumpmachine)" --gcc-install-dir="$(dirname "$("$compiler" -print-libgcc-file-name)")"
    -fclang-abi-compat=17 -Xclang -mllvm -Xclang -hetero-linked-by-gcc -Qunused-arguments)
  after+=(-fno-sanitize=function -Wno-unknown-warning-option -Wno-ignored-optimization-argument)
  # Clang names the flags of g++ that it does not take.
  refused=$("$clang" -### "${before[@]}" "${flags[@]}" 2>&1 | grep -F 'error:' || true)
  for index in "${!flags[@]}"; do
    flag=${flags[index]}
    [[ $flag != -* || ($refused != *"'$flag'"* && $refused != *"'${flag#*=}' to option '${flag%%=*}='"*) ]] || unset 'flags[index]'
  done
fi
exec "${launcher[@]}" "$clang" "${before[@]}" "${flags[@]}" "${after[@]}"
