# shellcheck shell=bash disable=SC2154
# Part of ./dev, which sets $root and $build: installs what a command needs.

venv=${GEMMRT_VENV:-$build/venv}
cuda_wheels=$build/cuda

say() { echo "dev: $*" >&2; }

die() {
    say "$@"
    exit 1
}

has() { command -v "$1" >/dev/null; }
has_library() { has pkg-config && pkg-config --exists "$1"; }
has_nvidia_gpu() { [[ -e /dev/nvidiactl || -e /dev/dxg ]]; }

has_recent_rocm_clang() {
    local version
    version=$(/opt/rocm/llvm/bin/clang -dumpversion 2>/dev/null) && ((${version%%.*} >= 19))
}

is_installed() {
    case $1 in
    build-essential) has cc && has c++ ;;
    ninja-build) has ninja ;;
    python3-venv) has python3 && python3 -c 'import ensurepip' 2>/dev/null ;;
    libjansson-dev) has_library jansson ;;
    libcmocka-dev) has_library cmocka ;;
    lld-19) has ld.lld-19 ;;
    llvm-19-dev) has llvm-config-19 && [[ -d $(llvm-config-19 --includedir)/llvm-c ]] ;;
    abigail-tools) has abidiff ;;
    *) has "$1" ;;
    esac
}

apt_get() {
    local -a as_root=()
    ((EUID == 0)) || as_root=(sudo)
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=300 "$@"
}

# Installs those of the Debian packages that are missing, and lists in $missing what it could not.
install_packages() {
    local package log=$build/apt.log
    missing=()
    for package; do
        is_installed "$package" || missing+=("$package")
    done
    ((${#missing[@]} > 0)) || return 0
    if ! has apt-get || ! { ((EUID == 0)) || has sudo; }; then
        say "cannot install ${missing[*]}: that takes apt-get, and root or sudo"
        return 0
    fi
    say "installing with apt-get: ${missing[*]}"
    [[ -v apt_updated ]] || apt_get update >"$log" 2>&1 || true
    apt_updated=1
    if apt_get install -y --no-install-recommends "${missing[@]}" >>"$log" 2>&1; then
        missing=()
    else
        tail -n 5 "$log" >&2
    fi
}

require_packages() {
    install_packages "$@"
    ((${#missing[@]} == 0)) || die "install these and try again: ${missing[*]}"
}

# The first argument names what the build can do without, and the rest are its packages.
want_packages() {
    install_packages "${@:2}"
    ((${#missing[@]} == 0)) || say "leaving out $1, for want of ${missing[*]}"
}

# Prefers a CUDA Toolkit on the machine to the one from PyPI, which only ./dev knows of.
find_cuda() {
    local toolkit
    [[ -z $(python3 "$root/backends/cuda_common/find_cuda.py" nvcc) ]] || return 0
    for toolkit in "$cuda_wheels"/lib/python*/site-packages/nvidia/cu13; do
        [[ -x $toolkit/bin/nvcc ]] || return 1
        export CUDA_HOME=$toolkit LD_LIBRARY_PATH=$toolkit/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}
    done
}

set_up_cuda() {
    find_cuda && return
    if ! has_nvidia_gpu && [[ -z ${GEMMRT_INSTALL_CUDA:-} ]]; then
        say "leaving out the NVIDIA plugins: there is no NVIDIA GPU and no CUDA Toolkit" \
            "(GEMMRT_INSTALL_CUDA=1 installs one)"
        return
    fi
    require_packages python3-venv
    say "installing nvcc and cuBLAS for CUDA 13 from PyPI into $cuda_wheels"
    python3 -m venv "$cuda_wheels"
    "$cuda_wheels/bin/pip" install -q 'cuda-toolkit[cccl,crt,cublas,cudart,nvcc,nvvm]==13.0.2' >&2 ||
        true
    find_cuda || say "leaving out the NVIDIA plugins: the CUDA Toolkit could not be installed"
}

# Prefers ROCm on the machine to the runtime from conda-forge, which only ./dev knows of.
find_rocm() {
    [[ ! -d ${ROCM_PATH:-/opt/rocm} ]] || return 0
    [[ -d $build/rocm ]] && export ROCM_PATH=$build/rocm
}

# conda-forge's runtime has no headers. Triton, which comes with PyTorch, has a copy of them.
find_hip_headers() {
    local folder
    [[ ! -v GEMMRT_HIP_HEADERS && ! -d ${ROCM_PATH:-/opt/rocm}/include/hip ]] || return 0
    for folder in "$venv"/lib/python*/site-packages/triton/backends/amd/include; do
        [[ ! -d $folder ]] || export GEMMRT_HIP_HEADERS=$folder
    done
}

# Some tests of the AMD plugin need AMD's own runtime, though no GPU.
set_up_rocm() {
    if ! find_rocm && has micromamba; then
        say "installing the HIP runtime from conda-forge into $build/rocm"
        micromamba create -y -q -p "$build/rocm" -c conda-forge hip-runtime-amd=6.3.3 >&2 ||
            rm -rf "$build/rocm"
    fi
    find_rocm ||
        say "leaving out the tests on AMD's runtime: they need ROCm, or micromamba to install it"
}

# Installs scripts/requirements/NAME.txt into the virtual environment, unless it has them. Any
# further arguments are for pip.
require_python() {
    local list=$root/scripts/requirements/$1.txt installed=$venv/gemmrt-$1.txt
    cmp -s "$list" "$installed" && return
    require_packages python3-venv
    say "installing with pip into $venv: $(grep -v '^#' "$list" | xargs)"
    [[ -x $venv/bin/pip ]] || python3 -m venv "$venv"
    "$venv/bin/pip" install -q --disable-pip-version-check --no-compile -r "$list" "${@:2}" >&2 &&
        cp "$list" "$installed"
}

# "running" is enough for gemmctl. "testing" adds the conformance suite and the simulator.
set_up_for() {
    mkdir -p "$build"
    require_packages build-essential meson ninja-build pkg-config python3 libjansson-dev
    has_recent_rocm_clang || want_packages "the AMD plugin" clang-19 lld-19
    set_up_cuda
    if [[ $1 == testing ]]; then
        require_packages libcmocka-dev
        want_packages "the gfx942 simulator" llvm-19-dev
    fi
}
