# shellcheck shell=bash disable=SC2034
# Sourced by ./run and .ci/run.

installed() { [[ $(dpkg-query -W -f '${db:Status-Status}' "$1" 2>/dev/null) == installed ]]; }

# Prints the packages that are missing. Of a choice such as a,b|c it takes the first that this Debian has whole.
missing() {
  local wanted choice package
  local -a choices
  for wanted in "$@"; do
    IFS='|' read -ra choices <<<"$wanted"
    for choice in "${choices[@]}"; do
      for package in ${choice//,/ }; do
        installed "$package" || [[ $wanted != *'|'* || $(apt-cache madison "$package") ]] || continue 2
      done
      break
    done
    for package in ${choice//,/ }; do
      installed "$package" || echo "$package"
    done
  done
}

# Installs those of the given Debian packages that are missing, and says which. Without apt it does nothing: CMake then
# fetches GSL and Catch2, and names whatever else it lacks.
need() {
  command -v apt-get >/dev/null && [[ $(missing "$@") ]] || return 0
  local -a packages as_root=()
  ((EUID == 0)) || as_root=(sudo)
  "${as_root[@]}" apt-get -qq update >&2
  mapfile -t packages < <(missing "$@" | sort -u)
  echo "Installing Debian packages: ${packages[*]}" >&2
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get -qq install --no-install-recommends "${packages[@]}" \
    </dev/null >/dev/null
}

declare -ra build_packages=(g++ cmake make libmsgsl-dev)
declare -ra gpu_packages=(libze-dev clang-19 llvm-19-dev spirv-headers)
declare -ra software_driver_packages=(libze-dev 'clang-14,llvm-spirv-14|clang-19,llvm-spirv-19' ocl-icd-opencl-dev pocl-opencl-icd
  spirv-headers spirv-tools)
declare -ra mpi_packages=(libopenmpi-dev openmpi-bin iproute2 mount hostname)
declare -ra test_packages=("${build_packages[@]}" "${mpi_packages[@]}" "${gpu_packages[@]}" "${software_driver_packages[@]}"
  ninja-build python3 libmpfr-dev librandom123-dev ccache libclang-rt-19-dev 'libcatch2-dev|catch2' 'libze-intel-gpu1|intel-opencl-icd')
declare -ra bench_packages=("${build_packages[@]}" "${mpi_packages[@]}" "${gpu_packages[@]}" "${software_driver_packages[@]}" libbenchmark-dev libtbb-dev
  libips4o-dev libhwy-dev libthrust-dev python3-matplotlib)
