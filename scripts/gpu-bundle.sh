#!/bin/sh
# Copies what bench/gpu_check.py needs out of a build.
# Usage: gpu-bundle.sh BUILD FOLDER
set -eu
mkdir -p "$2"
for file in "$1"/stridewise "$1"/gpu-layers "$1"/instructions-cuda* "$1"/stream-cuda* \
    "$1"/libstridewise.so.0 "$1"/libstridewise-cuda*.so "$1"/libcuda_host_runtime.so \
    "$1"/libstridewise-vulkan.so \
    "$1"/stridewise-cudnn.so $(ldd "$1/stridewise" | awk '/libjansson|libgomp/ { print $3 }'); do
    [ ! -e "$file" ] || cp -L "$file" "$2"
done
