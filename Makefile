# The front door. CMake does the building.
BUILD ?= build
JOBS ?= $(shell getconf _NPROCESSORS_ONLN)
PREFIX ?= /usr/local
PEERS = build/peers
MAKEFLAGS += --no-print-directory

# $(call build,CMAKE OPTIONS)
build = echo "Building in $(BUILD)" >&2 && \
	cmake -S . -B $(BUILD) -DCMAKE_RULE_MESSAGES=OFF -DCMAKE_TARGET_MESSAGES=OFF \
		$(1) $(CMAKE_OPTIONS) >/dev/null && \
	cmake --build $(BUILD) -j $(JOBS) -- -s
run_tests = ctest --test-dir $(BUILD) --output-on-failure -j $(JOBS) $(CTEST_OPTIONS)

.PHONY: all deps demo install package test test-python test-full test-windows test-threads fuzz test-aarch64 \
	peers ggml-plugin check-ggml gpu-bundle gpu-check lint format clean

all:
	@$(call build)

deps:
	@scripts/deps.sh build test
	@scripts/deps.sh vulkan || echo "Going on without Vulkan" >&2

demo:
	@scripts/deps.sh build
	@$(call build)
	@examples/demo.sh $(BUILD)/stridewise

install: all
	@cmake --install $(BUILD) --prefix "$(PREFIX)"

package: all
	@cd $(BUILD) && cpack

test: deps
	@$(call build,-DSW_TESTS=ON)
	@$(run_tests) --timeout 3600

test-python:
	@scripts/deps.sh peers
	@scripts/peers.sh $(PEERS) torch
	@$(MAKE) test CTEST_OPTIONS="-R python_"

test-full: deps peers
	@scripts/peers.sh $(PEERS) torch networks glslc lavapipe cuobjdump
	@$(call build,-DSW_TESTS=ON)
	@SW_FULL=1 $(run_tests)
	@$(MAKE) test-windows

test-windows:
	@scripts/deps.sh build test windows peers vulkan
	@scripts/peers.sh $(PEERS) ggml
	@scripts/test-windows.sh $(CMAKE_OPTIONS)

# ThreadSanitizer stops on kernels that randomise addresses widely, which setarch turns off.
test-threads: BUILD = build-threads
test-threads:
	@scripts/deps.sh build test
	@cmake -S . -B $(BUILD) -DSW_TESTS=ON -DSW_GPU=OFF -DSW_PEERS=none -DSW_SANITIZE=thread \
		-DCMAKE_BUILD_TYPE=Debug >/dev/null
	@cmake --build $(BUILD) -j $(JOBS) --target test_threads >/dev/null
	@STRIDEWISE_FIND_DB= $$(setarch -R true 2>/dev/null && echo setarch -R) $(BUILD)/tests/test_threads

fuzz:
	@scripts/fuzz.sh -max_total_time=600

test-aarch64: all
	@scripts/deps.sh test aarch64
	@scripts/test-aarch64.sh $(BUILD)/stridewise $(CMAKE_OPTIONS)

peers:
	@scripts/deps.sh build plugin peers
	@scripts/peers.sh $(PEERS) onednn ggml-9222 ncnn ggml numpy
	@$(call build)

ggml-plugin: BUILD = build-ggml
ggml-plugin:
	$(if $(GGML),,$(error Name the program's source: make ggml-plugin GGML=path/to/checkout))
	@scripts/deps.sh library plugin
	@$(call build,-DSW_TOOL=OFF -DSW_GPU=OFF -DSW_GGML_SOURCE="$(GGML)")
	@echo "Built $(abspath $(BUILD))/libggml-stridewise.so"

check-ggml: deps
	@scripts/deps.sh peers
	@scripts/peers.sh $(PEERS) ggml test-backend-ops
	@$(call build,-DSW_TESTS=ON)
	@scripts/check-ggml.sh $(BUILD) $(PEERS)

# All that gpu-check runs, in a folder that can go to a machine with no compiler and no Jansson.
gpu-bundle: all
	@cmake --build $(BUILD) -j $(JOBS) --target gpu-check-programs -- -s
	@scripts/gpu-bundle.sh $(BUILD) $(BUILD)/gpu

gpu-check: gpu-bundle
	@python3 -B bench/gpu_check.py --build $(BUILD)/gpu --report $(BUILD)/gpu-check.md \
		$(if $(GGML),--ggml "$(GGML)") $(if $(PART),--part $(PART))

lint:
	@scripts/lint.sh

format:
	@git ls-files '*.c' '*.h' '*.cu' '*.cuh' '*.glsl' | xargs clang-format -i

clean:
	@cmake --build $(BUILD) --target clean
