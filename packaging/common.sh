# shellcheck shell=bash
# What the set-up scripts share. Source it.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
build=$root/build/release

# Downloads and lint results live outside the checkout, so that every clone shares them.
cache=${WARPGLASS_CACHE:-${XDG_CACHE_HOME:-${HOME:-/var/tmp}/.cache}/warpglass}
export WARPGLASS_CACHE=$cache

say() {
    echo "warpglass: $*" >&2
}

die() {
    say "$@"
    exit 1
}

is_installed() {
    [[ $(dpkg-query --show --showformat='${db:Status-Status}\n' "$1" 2>/dev/null) =~ (^|$'\n')installed ]]
}

# install_packages [EXTRA...]: installs what is missing of packaging/apt-packages and the extra packages.
install_packages() {
    local wanted package missing=() as_root=()
    mapfile -t wanted < <(sed 's/#.*//' "$root/packaging/apt-packages" | xargs -n1)
    if ! command -v apt-get >/dev/null; then
        say "this system has no apt. Going on, in the hope that it has its own versions of: ${wanted[*]} $*"
        return
    fi
    for package in "${wanted[@]}" "$@"; do
        is_installed "$package" || missing+=("$package")
    done
    ((${#missing[@]} > 0)) || return 0

    say "will install with apt: ${missing[*]}"
    if ((EUID != 0)); then
        command -v sudo >/dev/null ||
            die "that needs root, and there is no sudo. As root, run: apt-get install ${missing[*]}"
        as_root=(sudo)
    fi
    # Standard input is the profiled program's. One broken source fails an update, yet the others may be enough.
    "${as_root[@]}" apt-get update -qq </dev/null >&2 || say "apt-get update failed; using the lists that are there"
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install --yes -qq --no-install-recommends \
        -o DPkg::Lock::Timeout=300 "${missing[@]}" </dev/null >&2 ||
        die "apt could not install them. On Ubuntu, enable universe first: sudo add-apt-repository universe"
}

# A compiler takes up to about 1 GB, which many cores with little memory cannot afford.
build_jobs() {
    local cores gigabytes
    cores=$(nproc)
    gigabytes=$(awk '/^MemAvailable:/ { print int($2 / 1048576) }' /proc/meminfo)
    echo "${CMAKE_BUILD_PARALLEL_LEVEL:-$((gigabytes < 1 ? 1 : gigabytes < cores ? gigabytes : cores))}"
}

# configure [CMAKE OPTION...]. This also fetches what is missing of NVIDIA's packages, and names them first.
configure() {
    cmake -S "$root" --preset release "$@" </dev/null >&2
}

# compile [TARGET...]
compile() {
    cmake --build "$build" --parallel "$(build_jobs)" --target "${@:-all}" </dev/null >&2
}

# Sets $tools to a Python environment with what builds, repairs and tests the Python package.
python_tools() {
    local packages=(nanobind==3.1.0 auditwheel==6.8.2 patchelf==0.19.3.0 numpy pandas pytest distributed)
    tools=$cache/python-$(echo "${packages[*]} $(python3 --version)" | cksum | cut -d' ' -f1)
    [[ -e $tools/installed && -x $tools/bin/python ]] && return
    say "will install with pip, into $tools: ${packages[*]}"
    python3 -m venv --clear "$tools" || die "no virtual environment could be made"
    "$tools/bin/pip" install --quiet "${packages[@]}" </dev/null >&2 || die "pip failed"
    touch "$tools/installed"
}

# The clang that lints and fuzzes. Pinned, because each release has opinions of its own.
clang_version=22.1.0
clang=${WARPGLASS_CLANG:-$cache/clang-$clang_version}

# conda_environment FOLDER PACKAGE...: installs conda-forge's packages there, unless the same ones are there already.
conda_environment() {
    local prefix=$1
    shift
    [[ -e $prefix/installed && $(<"$prefix/installed") == "$*" ]] && return
    command -v micromamba >/dev/null ||
        die "micromamba is needed to install $*. See \"Micromamba Installation\" in the Mamba manual."
    say "will install with micromamba, into $prefix: $*"
    rm -rf "$prefix"
    micromamba create --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge "$@" >&2 ||
        die "micromamba failed"
    echo "$*" >"$prefix/installed"
}

# Sets WARPGLASS_TORCH_PYTHONS to the oldest and the newest PyTorch that the operators collector is tested against.
need_pytorch() {
    [[ -n ${WARPGLASS_TORCH_PYTHONS:-} ]] && return
    conda_environment "$cache/pytorch-2.4" pytorch-cpu=2.4 python=3.11 numpy
    conda_environment "$cache/pytorch-2.14" pytorch-cpu=2.14 python=3.13 numpy
    export WARPGLASS_TORCH_PYTHONS=$cache/pytorch-2.4/bin/python:$cache/pytorch-2.14/bin/python
}

need_clang() {
    [[ -n ${WARPGLASS_CLANG:-} ]] || conda_environment "$clang" "clang-tools=$clang_version" "clang-22=$clang_version"
}
