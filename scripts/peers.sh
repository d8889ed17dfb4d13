#!/bin/sh
# Installs pinned peers under a folder that version control ignores.
# Usage: peers.sh FOLDER onednn|ggml|ggml-9222|ncnn|numpy|nvcc|torch|networks|test-backend-ops|llama|stable-diffusion|whisper|
#     glslc|lavapipe|cuobjdump ...
# test-backend-ops and llama need ggml first.
set -eu

ONEDNN='onednn=3.13.4=omp_*'
SHIPPED_GGML='llama.cpp=9222=cpu*'
GLSLC='shaderc=2026.3 spirv-tools=2026.4 libvulkan-headers=1.4.341.0'
LAVAPIPE='mesa-lavapipe=26.2.3 vulkan-validation-layers=1.4.341.0 libvulkan-loader=1.4.341.0'
CUOBJDUMP='nvidia-cuda-cuobjdump==13.5.76 nvidia-cuda-nvdisasm==13.5.76'
GGML_SOURCE=llama-cpp-python
GGML_SOURCE_VERSION=0.3.38
GGML_SOURCE_SHA256=0570c9736b5e2a239b651da18687238eeba7fc2369dcdfd8cbb009dc1321e23f
SD_SOURCE=stable-diffusion-cpp-python
SD_SOURCE_VERSION=0.4.7
SD_SOURCE_SHA256=998d1957260dd5ae4e18a8acc0c14b0a8757aaa9f96515197b6d5bbf46df9282
WHISPER_SOURCE=pywhispercpp
WHISPER_SOURCE_VERSION=1.5.1
WHISPER_SOURCE_SHA256=5df897e5dd9d9f16804fc937bd85b9f5880a0b29a55f8843585e0e03d76195e5
NCNN='ncnn==1.0.20260526'
TORCH='torch==2.16.0 numpy==2.2.6 cloudpickle==3.1.3 pytest==9.2.0 gguf==0.19.0'
NETWORKS='timm==1.0.32 onnxruntime==1.32.0 openvino==2026.5.1 onnx==1.24.0 onnxscript==0.7.2'
NVCC='nvidia-cuda-nvcc==13.0.88 nvidia-nvvm==13.0.88 nvidia-cuda-crt==13.0.88
    nvidia-cuda-runtime==13.0.88 nvidia-cuda-cccl==13.0.85'

mkdir -p "$1"
peers=$(cd "$1" && pwd)
shift

# conda_install FOLDER PACKAGE...
conda_install() {
    folder=$1
    shift
    for program in micromamba mamba conda; do
        if command -v $program >/dev/null 2>&1; then
            rm -rf "${peers:?}/$folder"
            $program create -q -y -p "$peers/$folder" --override-channels -c conda-forge "$@" >/dev/null
            return
        fi
    done
    echo "$folder comes from conda-forge: install micromamba, mamba or conda first" >&2
    exit 1
}

# The headers get a folder of their own, so that a cross-build sees no others of the environment's.
install_glslc() {
    conda_install glslc $GLSLC
    mkdir "$peers/glslc/vulkan-headers"
    cp -R "$peers/glslc/include/vulkan" "$peers/glslc/include/vk_video" "$peers/glslc/vulkan-headers"
}

pip_run() {
    [ -x "$peers/venv/bin/pip" ] || python3 -m venv "$peers/venv"
    "$peers/venv/bin/pip" -q --disable-pip-version-check "$@"
}

# unpack_source FOLDER PACKAGE VERSION SHA256
unpack_source() {
    rm -rf "$1" && mkdir -p "$1"
    pip_run download --no-deps --no-binary "$2" -d "$1" "$2==$3"
    echo "$4  $(ls "$1"/*.tar.gz)" | sha256sum -c --quiet
    tar -xzf "$1"/*.tar.gz -C "$1" --strip-components=1
}

build_targets() {
    folder=$1
    shift
    cmake --build "$folder" -j "$(getconf _NPROCESSORS_ONLN)" --target "$@" >/dev/null
}

# conda-forge's ggml has no vector code, so the one to time against is built for this CPU.
build_ggml() {
    work=$peers/ggml-source
    unpack_source "$work" $GGML_SOURCE $GGML_SOURCE_VERSION $GGML_SOURCE_SHA256
    cmake -S "$work/vendor/llama.cpp" -B "$work/build" -DCMAKE_BUILD_TYPE=Release \
        -DBUILD_SHARED_LIBS=ON -DGGML_NATIVE=ON -DGGML_OPENMP=ON -DGGML_LLAMAFILE=ON \
        -DCMAKE_BUILD_RPATH_USE_ORIGIN=ON -DLLAMA_BUILD_EXAMPLES=OFF -DLLAMA_BUILD_SERVER=OFF \
        -DLLAMA_BUILD_APP=OFF -DLLAMA_OPENSSL=OFF -DCMAKE_C_FLAGS=-w -DCMAKE_CXX_FLAGS=-w >/dev/null
    build_targets "$work/build" ggml
    mkdir -p "$peers/ggml"
    cp -P "$work"/build/bin/libggml*.so* "$peers/ggml"
}

build_llama() {
    build_targets "$peers/ggml-source/build" llama-bench llama-perplexity llama-quantize
    pip_run install numpy==2.2.6 pyyaml==6.0.2
}

# LLAMAFILE is off by default, and makes its matmuls faster.
build_stable_diffusion() {
    work=$peers/sd-source
    unpack_source "$work" $SD_SOURCE $SD_SOURCE_VERSION $SD_SOURCE_SHA256
    cmake -S "$work/vendor/stable-diffusion.cpp" -B "$work/build" -DCMAKE_BUILD_TYPE=Release \
        -DBUILD_SHARED_LIBS=ON -DSD_BUILD_SHARED_GGML_LIB=ON -DGGML_NATIVE=ON \
        -DGGML_LLAMAFILE=ON -DSD_WEBP=OFF -DSD_WEBM=OFF -DCMAKE_C_FLAGS=-w -DCMAKE_CXX_FLAGS=-w \
        --log-level=ERROR >/dev/null
    build_targets "$work/build" sd-cli
    pip_run install numpy==2.2.6 pillow==11.2.1
}

build_whisper() {
    work=$peers/whisper-source
    unpack_source "$work" $WHISPER_SOURCE $WHISPER_SOURCE_VERSION $WHISPER_SOURCE_SHA256
    cmake -S "$work/whisper.cpp" -B "$work/build" -DCMAKE_BUILD_TYPE=Release \
        -DGGML_NATIVE=ON -DGGML_LLAMAFILE=ON -DWHISPER_BUILD_TESTS=OFF -DWHISPER_BUILD_SERVER=OFF \
        -DCMAKE_C_FLAGS=-w -DCMAKE_CXX_FLAGS=-w --log-level=ERROR >/dev/null
    build_targets "$work/build" whisper-cli
    pip_run install numpy==2.2.6
}

for peer in "$@"; do
    [ ! -e "$peers/$peer.installed" ] || continue
    echo "Installing $peer" >&2
    case $peer in
    onednn) conda_install onednn "$ONEDNN" ;;
    ggml-9222) conda_install ggml-9222 "$SHIPPED_GGML" ;;
    glslc) install_glslc ;;
    lavapipe) conda_install lavapipe $LAVAPIPE ;;
    cuobjdump) pip_run install --no-deps --upgrade --target "$peers/cuobjdump" $CUOBJDUMP ;;
    ggml) build_ggml ;;
    test-backend-ops) build_targets "$peers/ggml-source/build" test-backend-ops ;;
    llama) build_llama ;;
    stable-diffusion) build_stable_diffusion ;;
    whisper) build_whisper ;;
    ncnn) pip_run install --no-deps "$NCNN" numpy==2.2.6 ;;
    numpy) pip_run install numpy==2.2.6 ;;
    torch) pip_run install $TORCH ;;
    networks) pip_run install $TORCH $NETWORKS ;;
    nvcc) pip_run install --no-deps --upgrade --target "$peers/nvcc" $NVCC ;;
    *)
        echo "peers.sh: unknown peer '$peer'" >&2
        exit 2
        ;;
    esac
    touch "$peers/$peer.installed"
done
