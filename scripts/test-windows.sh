#!/bin/sh
# Cross-builds for Windows with MinGW-w64, and runs a short suite under Wine.
# Usage: test-windows.sh [CMAKE OPTION...]
set -eu
cd "$(dirname "$0")/.."
build=$PWD/build-windows
root=$build/root
host=x86_64-w64-mingw32
jobs=$(getconf _NPROCESSORS_ONLN)

# Debian has neither Jansson nor POSIX regular expressions for MinGW, so both come from its sources.
apt_sources() {
    apt-get -qq -o Dir::Etc::SourceList="$root/sources.list" -o Dir::Etc::SourceParts=/dev/null \
        -o Dir::State::Lists="$root/lists" -o Dir::Cache="$root" -o APT::Sandbox::User="$(id -un)" "$@"
}
# build_source PACKAGE SHA256 CONFIGURE-OPTION...
build_source() (
    mkdir -p "$root/$1" && cd "$root/$1"
    apt_sources source --download-only "$1"
    echo "$2  $(ls ./*.orig.tar.gz)" | sha256sum -c --quiet
    tar -xzf ./*.orig.tar.gz --strip-components=1
    shift 2
    { "$@" && make -j "$jobs" install; } >build.log 2>&1 || { tail build.log && exit 1; }
)
if [ ! -e "$root/complete" ]; then
    mkdir -p "$root/lists/partial" "$root/archives/partial"
    # shellcheck disable=SC2016
    apt-get indextargets --format 'deb-src $(REPO_URI) $(RELEASE) main' 'Origin: Debian' |
        sort -u >"$root/sources.list"
    apt_sources update
    build_source jansson c739578bf6b764aa0752db9a2fdadcfe921c78f1228c7ec0bb47fa804c55d17b \
        cmake . -DCMAKE_SYSTEM_NAME=Windows -DCMAKE_C_COMPILER=$host-gcc-posix \
        -DCMAKE_INSTALL_PREFIX="$root" -DCMAKE_BUILD_TYPE=Release -DJANSSON_BUILD_DOCS=OFF \
        -DJANSSON_EXAMPLES=OFF -DJANSSON_WITHOUT_TESTS=ON
    build_source tre be8670a55198bc57485a6a8ae4b497d7db98ea25f90968585b7eb07d94c6a7dd \
        ./configure --host=$host CC=$host-gcc-posix --prefix="$root" --disable-shared \
        --enable-static --disable-nls --disable-agrep
    touch "$root/complete"
fi

# The pinned ggml, as llama.cpp's releases have it: each backend is a DLL that ggml loads itself.
if [ ! -e "$build/ggml/complete" ]; then
    # Debian 12's MinGW lacks the thread's form of these, which is the same as the process's.
    names=""
    for name in STATE CURRENT_VERSION EXECUTION_SPEED; do
        names="$names -DTHREAD_POWER_THROTTLING_$name=PROCESS_POWER_THROTTLING_$name"
    done
    cmake -S build/peers/ggml-source/vendor/llama.cpp -B "$build/ggml" -DCMAKE_SYSTEM_NAME=Windows \
        -DCMAKE_SYSTEM_PROCESSOR=AMD64 -DCMAKE_C_COMPILER=$host-gcc-posix \
        -DCMAKE_CXX_COMPILER=$host-g++-posix -DCMAKE_BUILD_TYPE=Release -DBUILD_SHARED_LIBS=ON \
        -DGGML_BACKEND_DL=ON -DGGML_NATIVE=OFF -DGGML_OPENMP=OFF -DLLAMA_BUILD_COMMON=OFF \
        -DLLAMA_BUILD_APP=OFF -DCMAKE_C_FLAGS="-w $names" -DCMAKE_CXX_FLAGS=-w >/dev/null
    cmake --build "$build/ggml" -j "$jobs" --target ggml >/dev/null
    for runtime in libstdc++-6.dll libgcc_s_seh-1.dll libwinpthread-1.dll; do
        cp "$($host-g++-posix -print-file-name=$runtime)" "$build/ggml/bin"
    done
    touch "$build/ggml/complete"
fi

# The Vulkan headers are the same for every system, but the folder that holds them is not.
shaders=build/peers/glslc
if [ -e $shaders.installed ]; then
    set -- -DGLSLC="$PWD/$shaders/bin/glslc" -DVULKAN_HEADERS="$PWD/$shaders/vulkan-headers" "$@"
else
    cp -R /usr/include/vulkan /usr/include/vk_video "$root/include"
    set -- -DVULKAN_HEADERS="$root/include" "$@"
fi

cmake -S . -B "$build" -DCMAKE_SYSTEM_NAME=Windows -DCMAKE_SYSTEM_PROCESSOR=AMD64 \
    -DCMAKE_C_COMPILER=$host-gcc-posix -DCMAKE_RC_COMPILER=$host-windres -DSW_PEERS=none -DSW_TESTS=ON \
    -DCMAKE_C_FLAGS="-isystem $root/include -isystem $root/include/tre" \
    -DCMAKE_LIBRARY_PATH="$root/lib" "$@" >/dev/null
cmake --build "$build" -j "$jobs" >/dev/null

# Wine reaches the host's Vulkan only through a display.
SW_BUILD=$build xvfb-run -a python3 -B -m unittest discover -s tests/windows
