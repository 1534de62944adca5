# shellcheck shell=bash disable=SC2034 # the scripts that source this use its variables
# Sourced by run, test and lint: finds what is missing, installs it where that is possible, and builds.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
build=$root/build

build_packages=(g++ cmake make libopenmpi-dev openmpi-bin libhdf5-openmpi-dev zlib1g-dev libfmt-dev
  libcli11-dev nlohmann-json3-dev libtomlplusplus-dev libopenblas0-pthread libmatio-dev libfabric-dev)
test_packages=(libgtest-dev libgmock-dev python3-h5py python3-matplotlib python3-scipy python3-pytest
  gfortran python3-mpi4py pkgconf libscalapack-openmpi-dev scalapack-mpi-test)
lint_packages=(git clang-format clang-tidy libomp-dev libsimgrid-dev shellcheck flake8 mypy)
build_needs="a C++20 compiler, CMake 3.25, MPI and HDF5 1.10, and for GPUs the CUDA Toolkit 12 or newer
  (docs/install.md has the details)"

say() { echo "rowgemm: $*" >&2; }

# need DESCRIPTION PACKAGE...
need() {
  local description=$1 package missing=() as_root=()
  shift
  # An environment with its own compiler, as environment.yml makes, cannot use the system's packages.
  [[ $(command -v c++) != "${CONDA_PREFIX:-none}"/* ]] || return 0
  if ! command -v apt-get >/dev/null; then
    [[ -x $build/rowgemm ]] || say "this is not Debian or Ubuntu, so nothing is installed. Load or install
  $description"
    return
  fi
  for package; do
    [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] ||
      missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  say "missing packages, to be installed with apt-get: ${missing[*]}"
  if ((EUID != 0)); then
    as_root=(sudo)
    [[ -t 0 ]] || as_root+=(--non-interactive)
    if ! command -v sudo >/dev/null || ! "${as_root[@]}" true; then
      say "no right to install them. Trying with what is here; if that fails, load modules for
  $description"
      return
    fi
  fi
  "${as_root[@]}" apt-get update -qq >&2 || say "apt-get update failed; trying with the old lists"
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get install -y -qq --no-install-recommends "${missing[@]}" >&2
}

# Shows a command's output only if it fails.
quietly() {
  local log
  log=$("$@" 2>&1) || { echo "$log" >&2 && return 2; }
}

# Open MPI 4 has two races, either of which fails about one in a thousand jobs that run side by side.
avoid_mpi_races() {
  # A job that ends removes the folder of all jobs if it is empty, even under one that is starting.
  (umask 077 && mkdir -p "${TMPDIR:-/tmp}/ompi.${HOSTNAME%%.*}.$EUID/kept")
  # mpirun can see a rank's exit before its MPI_Finalize: github.com/open-mpi/ompi/issues/7833
  export OMPI_MCA_orte_allowed_exit_without_sync=1
}

# configure CMAKE_OPTION...
configure() {
  if ! command -v nvcc >/dev/null && [[ -x /usr/local/cuda/bin/nvcc ]]; then
    PATH=$PATH:/usr/local/cuda/bin
  fi
  command -v nvcc >/dev/null || say "nvcc was not found, so this build is for the CPU only"
  quietly cmake -S "$root" -B "$build" "$@" || { say "the build needs $build_needs" && exit 2; }
}

# compile TARGET
compile() {
  [[ -x $build/rowgemm ]] || say "building in $build, which takes a few minutes on a small machine"
  quietly cmake --build "$build" --target "$1" --parallel "${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}"
}
