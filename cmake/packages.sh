# shellcheck shell=bash disable=SC2034
# Sourced by ./run and .ci/run.

# Installs those of the given Debian packages that are missing, and says which. Without apt it does nothing: CMake then
# fetches GSL and Catch2, and names whatever else it lacks.
need() {
  command -v apt-get >/dev/null || return 0
  local -a missing=() as_root=()
  local package
  for package in "$@"; do
    [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] || missing+=("$package")
  done
  ((${#missing[@]} > 0)) || return 0
  ((EUID == 0)) || as_root=(sudo)
  echo "Installing Debian packages: ${missing[*]}" >&2
  "${as_root[@]}" apt-get -qq update >&2
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get -qq install --no-install-recommends "${missing[@]}" \
    </dev/null >/dev/null
}

declare -ra build_packages=(g++ cmake make libmsgsl-dev)
declare -ra gpu_packages=(libze-dev clang-14 llvm-spirv-14)
declare -ra software_driver_packages=("${gpu_packages[@]}" ocl-icd-opencl-dev pocl-opencl-icd spirv-tools)
declare -ra mpi_packages=(libopenmpi-dev openmpi-bin iproute2 mount hostname)
declare -ra test_packages=("${build_packages[@]}" "${mpi_packages[@]}" "${software_driver_packages[@]}" catch2 intel-opencl-icd)
declare -ra bench_packages=("${build_packages[@]}" "${mpi_packages[@]}" "${software_driver_packages[@]}" libbenchmark-dev libtbb-dev
  python3-matplotlib)
