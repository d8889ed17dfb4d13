#!/bin/sh
# Installs the Debian packages that a group needs, or names them where it may not.
# Usage: deps.sh library|build|plugin|test|vulkan|aarch64|windows|lint|peers ...
set -eu

missing=""
need_program() { command -v "$1" >/dev/null 2>&1 || missing="$missing $2"; }
need_header() {
    echo "#include <$1>" | "${CC:-cc}" -E - >/dev/null 2>&1 || missing="$missing $2"
}
need_package() { dpkg -s "$1" >/dev/null 2>&1 || missing="$missing $1"; }

for group in "$@"; do
    case $group in
    library | build)
        need_program "${CC:-cc}" gcc
        need_program cmake cmake
        need_header stdio.h libc6-dev
        [ "$group" = library ] || need_header jansson.h libjansson-dev
        ;;
    plugin)
        need_header xxhash.h libxxhash-dev
        ;;
    test)
        need_program c++ g++
        need_header cmocka.h libcmocka-dev
        need_header xxhash.h libxxhash-dev
        need_header simde/simde-common.h libsimde-dev
        need_program python3 python3
        need_program pkg-config pkgconf
        need_program git git
        ;;
    vulkan)
        need_program glslc glslc
        need_header vulkan/vulkan_core.h libvulkan-dev
        need_package mesa-vulkan-drivers
        need_package vulkan-validationlayers
        ;;
    aarch64)
        need_program aarch64-linux-gnu-gcc gcc-aarch64-linux-gnu
        need_program qemu-aarch64 qemu-user
        need_package libc6-dev-arm64-cross
        ;;
    windows)
        need_program x86_64-w64-mingw32-gcc-posix gcc-mingw-w64-x86-64-posix
        need_program x86_64-w64-mingw32-g++-posix g++-mingw-w64-x86-64-posix
        need_program wine wine
        need_package wine64
        need_program xvfb-run xvfb
        need_program xauth xauth
        need_package dpkg-dev
        ;;
    lint)
        need_program abidiff abigail-tools
        need_package libclang-rt-dev
        need_program clang clang
        need_program clang-format clang-format
        need_program clang-tidy clang-tidy
        need_package libomp-dev
        need_package python3-venv
        ;;
    peers)
        need_program c++ g++
        need_package python3-dev
        need_program python3 python3
        python3 -c 'import ensurepip' >/dev/null 2>&1 || missing="$missing python3-venv"
        ;;
    *)
        echo "deps.sh: unknown group '$group'" >&2
        exit 2
        ;;
    esac
done
[ -n "$missing" ] || exit 0

as_root=""
[ "$(id -u)" = 0 ] || as_root="sudo -n"
if command -v apt-get >/dev/null 2>&1 && $as_root true 2>/dev/null; then
    echo "Installing:$missing" >&2
    $as_root apt-get update -qq
    # shellcheck disable=SC2086
    $as_root env DEBIAN_FRONTEND=noninteractive \
        apt-get install -y -qq --no-install-recommends $missing >/dev/null
else
    echo "Missing packages (Debian names):$missing" >&2
    echo "Install them, for example: sudo apt-get install$missing" >&2
    exit 1
fi
