#!/bin/sh
# Cross-builds for aarch64, and runs the C tests and a sample of the suite under qemu-user.
# Usage: test-aarch64.sh NATIVE-TOOL [CMAKE OPTION...]
set -eu
tool=$(realpath "$1")
shift
cd "$(dirname "$0")/.."
build=$PWD/build-aarch64
root=$build/root

# Unpacked beside the build, so that the system needs no second architecture.
if [ ! -e "$root/complete" ]; then
    mkdir -p "$root/lists/partial" "$root/cache/archives/partial"
    apt_arm64() {
        apt-get -qq -o APT::Architecture=arm64 -o APT::Architectures=arm64 \
            -o Dir::State::Lists="$root/lists" -o Dir::Cache="$root/cache" \
            -o Dir::State::status=/dev/null -o APT::Sandbox::User="$(id -un)" "$@"
    }
    apt_arm64 update
    (cd "$root" && apt_arm64 download libcmocka0 libcmocka-dev libjansson4 libjansson-dev)
    for package in "$root"/*.deb; do dpkg -x "$package" "$root"; done
    touch "$root/complete"
fi

libraries=$root/usr/lib/aarch64-linux-gnu
export QEMU_LD_PREFIX=/usr/aarch64-linux-gnu
cmake -S . -B "$build" -DCMAKE_SYSTEM_NAME=Linux -DCMAKE_SYSTEM_PROCESSOR=aarch64 \
    -DCMAKE_C_COMPILER=aarch64-linux-gnu-gcc -DCMAKE_C_FLAGS="-isystem $root/usr/include" \
    -DCMAKE_CROSSCOMPILING_EMULATOR=qemu-aarch64 -DSW_TESTS=ON -DSW_PEERS=none -DSW_GPU=OFF \
    -DCMOCKA="$libraries/libcmocka.so" -DJANSSON="$libraries/libjansson.so" "$@" >/dev/null
jobs=$(getconf _NPROCESSORS_ONLN)
cmake --build "$build" -j "$jobs" >/dev/null
# The tests of threads and of find take minutes when emulated.
ctest --test-dir "$build" --output-on-failure -j "$jobs" -E '^(cli_|test_plans|test_find|test_matmul)'

# The oracle stays native; only the workers are emulated.
printf '#!/bin/sh\nexec qemu-aarch64 "%s" "$@"\n' "$build/stridewise" >"$build/worker"
chmod +x "$build/worker"
export STRIDEWISE_WORKER="$build/worker" STRIDEWISE_FIND_DB=
"$tool" support -b cpu mb1ic1iw1oc1kw1 | grep -q 'neon kernels'
"$tool" test -b cpu --shard "${SW_SHARD:-1/19}" --threads 2
