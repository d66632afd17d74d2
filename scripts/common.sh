# shellcheck shell=sh
# What the scripts share. They install their tools below ${XDG_CACHE_HOME:-~/.cache}/cumigrate.

cache=${XDG_CACHE_HOME:-$HOME/.cache}/cumigrate
cuda_version=13.2

fail() {
    printf 'error: %s\n' "$1" >&2
    exit 2
}

has() {
    command -v "$1" >/dev/null 2>&1
}

# version_of CHECKOUT
version_of() {
    tr -d '\r' <"$1/Cargo.toml" | sed -n '/^\[workspace\.package\]/,/^$/s/^version = "\(.*\)"$/\1/p'
}

# sources_key CHECKOUT: names a build by its files, since a runner's copy of an action has no history.
sources_key() (
    cd "$1" || exit
    if has sha256sum; then set -- sha256sum; else set -- shasum -a 256; fi
    # On Windows, a star stands before each name.
    find Cargo.toml Cargo.lock crates rules -type f | LC_ALL=C sort | tr '\n' '\0' |
        xargs -0 "$@" | sed 's/ [ *]/ /' | "$@" | cut -c 1-32
)

sha256() {
    if has sha256sum; then sha256sum "$@"; else shasum -a 256 "$@"; fi
}

# provide NAME FUNCTION [ARGUMENT...]: unless the cache has NAME, lets the function make a folder
# `arranged` in an empty one. NAME appears only when complete, so an interrupted run does no harm.
provide() {
    folder=$cache/$1
    shift
    [ -d "$folder" ] && return
    printf 'Installing %s\n' "$folder" >&2
    mkdir -p "$cache"
    staging=$(mktemp -d "$folder.XXXXXX")
    trap 'rm -rf "$staging"' EXIT
    trap 'exit 130' HUP INT TERM
    (cd "$staging" && "$@") >&2
    [ -d "$folder" ] || mv "$staging/arranged" "$folder"
    rm -rf "$staging"
}

# unpack_wheels ARGUMENT...: into the current folder.
unpack_wheels() {
    python3 -m pip --version >/dev/null 2>&1 ||
        fail "that takes Python 3 with pip (Debian, Ubuntu: apt install python3-pip)"
    PIP_ROOT_USER_ACTION=ignore python3 -m pip install --quiet --disable-pip-version-check \
        --no-cache-dir --no-compile --only-binary :all: --target . "$@" ||
        fail "pip could not install $*"
}

# debian_release: prints its code name, such as bookworm, and nothing on other systems.
debian_release() {
    if grep -qsx 'ID=debian' /etc/os-release; then
        sed -n 's/^VERSION_CODENAME=//p' /etc/os-release
    fi
}

# unpack_debs COMPONENTS APT-GET-ARGUMENT...: unpacks what apt-get fetches into `arranged`. The
# lists are private, so this takes no root, and works on a machine that has none or stale ones.
unpack_debs() {
    mkdir -p lists/partial archives/partial
    # The machine's own mirrors, with the components that are asked for.
    # shellcheck disable=SC2016 # These are apt's variables.
    apt-get indextargets --no-release-info --format '$(REPO_URI) $(RELEASE) $(COMPONENT)' |
        sed -nE "s/^(.* ($(debian_release)|(old)*stable|sid|unstable)(-updates|-security)?) main\$/deb \\1 $1/p" |
        sort -u >sources.list
    shift
    cat >apt.conf <<CONFIGURATION
Dir::Etc::SourceList "$PWD/sources.list";
Dir::Etc::SourceParts "/dev/null";
Dir::State::Lists "$PWD/lists";
Dir::Cache "$PWD";
Dir::Cache::Archives "$PWD/archives";
Debug::NoLocking "true";
Acquire::Languages "none";
Acquire::IndexTargets::deb::DEP-11::DefaultEnabled "false";
#clear APT::Update;
#clear DPkg;
CONFIGURATION
    # One mirror may fail while another has the packages.
    apt-get --quiet --config-file apt.conf update >apt.log 2>&1 || true
    (cd archives && apt-get --quiet --yes --config-file ../apt.conf "$@") >>apt.log 2>&1 ||
        { cat apt.log && fail "apt-get could not $*"; }
    for package in archives/*.deb; do
        dpkg-deb --extract "$package" arranged
    done
}

# The wheels lack two things that nvcc and CMake expect from NVIDIA's installer:
# a lib64 folder, and library names without a version.
arrange_cuda() {
    [ "$(uname -s)" = Linux ] || fail "that works on Linux only; install NVIDIA's CUDA toolkit"
    unpack_wheels "cuda-toolkit[nvcc,cccl,cudart,culibos,curand]==$cuda_version.*" \
        "nvidia-cuda-cuobjdump==$cuda_version.*" "nvidia-cuda-nvdisasm==$cuda_version.*"
    mv nvidia/cu13 arranged
    ln -s lib arranged/lib64
    link_libraries arranged/lib
}

link_libraries() {
    for library in "$1"/lib*.so.*; do
        ln -sf "$(basename "$library")" "$1/$(basename "$library" | sed 's/\.so\..*/.so/')"
    done
}

arrange_cmake() {
    unpack_wheels "cmake==$1.*"
    mv cmake/data arranged
}

arrange_ninja() {
    unpack_wheels 'ninja==1.13.*'
    mkdir arranged
    mv bin arranged/bin
}

# These would lead CMake or cumigrate to another toolkit than the one on PATH.
forget_other_toolkits() {
    unset CUDACXX CUDA_PATH CUDA_HOME CUDA_BIN_PATH CUDA_NVCC_EXECUTABLE CUDAToolkit_ROOT
}

use_cuda() {
    provide "nvcc-$cuda_version" arrange_cuda
    forget_other_toolkits
    PATH=$cache/nvcc-$cuda_version/bin:$PATH
}

# use_cmake VERSION
use_cmake() {
    provide "cmake-$1" arrange_cmake "$1"
    PATH=$cache/cmake-$1/bin:$PATH
}

use_ninja() {
    provide ninja-1.13 arrange_ninja
    PATH=$cache/ninja-1.13/bin:$PATH
}
