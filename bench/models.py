"""Fetches the models that ggml's programs are timed on, and converts them."""

import functools
import hashlib
import json
import math
import struct
import subprocess
import sys
import urllib.request
from collections.abc import Iterator
from importlib import import_module
from pathlib import Path
from typing import Any

PEERS = Path(__file__).resolve().parents[1] / "build/peers"
MODELS = PEERS / "models"
LLAMA = PEERS / "ggml-source"
WHISPER = PEERS / "whisper-source"
VAE = ("stabilityai/sd-vae-ft-mse", "diffusion_pytorch_model.safetensors")
SMOL = "HuggingFaceTB/SmolLM2-135M-Instruct"
SPEECH = "openai/whisper-base"
WEIGHTS = "model.safetensors"
SHA256 = {
    VAE: "a1d993488569e928462932c8c38a0760b874d166399b14414135bd9c42df5815",
    (SMOL, WEIGHTS): "5af571cbf074e6d21a03528d2330792e532ca608f24ac70a143f6b369968ab8c",
    (SPEECH, WEIGHTS): "07cadb9f25677c8d50df603e66a98fbd842cce45047139baeb16e6219a1e807b",
}
# The parts of a tensor's name in Hugging Face's Whisper, and in whisper.cpp, in the order to apply.
WHISPER_NAMES = (
    ("model.", ""),
    ("layers", "blocks"),
    ("self_attn_layer_norm", "attn_ln"),
    ("encoder_attn_layer_norm", "cross_attn_ln"),
    ("final_layer_norm", "mlp_ln"),
    ("encoder.layer_norm", "encoder.ln_post"),
    ("decoder.layer_norm", "decoder.ln"),
    ("self_attn", "attn"),
    ("encoder_attn", "cross_attn"),
    ("q_proj", "query"),
    ("k_proj", "key"),
    ("v_proj", "value"),
    ("out_proj", "out"),
    ("fc1", "mlp.0"),
    ("fc2", "mlp.2"),
    ("embed_positions.weight", "positional_embedding"),
    ("embed_tokens", "token_embedding"),
)

Shapes = Iterator[tuple[str, tuple[int, ...]]]


def fetch(model: str, name: str) -> Path:
    path = MODELS / model / name
    if not path.exists():
        with urllib.request.urlopen(f"https://huggingface.co/{model}/resolve/main/{name}") as reply:
            data = reply.read()
        if (model, name) in SHA256 and hashlib.sha256(data).hexdigest() != SHA256[model, name]:
            sys.exit(f"{model}: {name} is not the file that the figures were measured on")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(data)
    return path


def read_tensors(path: Path) -> dict[str, Any]:
    """A safetensors file of f32 or bf16, in f32."""
    numpy, data = import_module("numpy"), path.read_bytes()
    start = 8 + struct.unpack_from("<Q", data)[0]
    tensors = {}
    for name, entry in json.loads(data[8:start]).items():
        if name != "__metadata__":
            count, offset = math.prod(entry["shape"]), start + entry["data_offsets"][0]
            size = {"F32": 4, "BF16": 2}[entry["dtype"]]
            bits = numpy.frombuffer(data, f"<u{size}", count, offset).astype("<u4") << 32 - 8 * size
            tensors[name] = bits.view("<f4").reshape(entry["shape"])
    return tensors


def write_gguf(path: Path) -> None:
    """llama.cpp's own converter would need PyTorch."""
    sys.path.append(str(LLAMA / "vendor/llama.cpp/gguf-py"))
    gguf = import_module("gguf")
    config = json.loads(fetch(SMOL, "config.json").read_bytes())
    tokenizer = json.loads(fetch(SMOL, "tokenizer.json").read_bytes())
    heads = {"q_proj": config["num_attention_heads"], "k_proj": config["num_key_value_heads"]}
    writer = gguf.GGUFWriter(path, "llama")
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(heads["q_proj"])
    writer.add_head_count_kv(heads["k_proj"])
    writer.add_rope_freq_base(config["rope_theta"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    vocabulary, merges = tokenizer["model"]["vocab"], tokenizer["model"]["merges"]
    tokens = sorted(vocabulary, key=vocabulary.get)
    special = {token["content"] for token in tokenizer["added_tokens"]}
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    kinds = gguf.TokenType
    writer.add_token_types(
        [kinds.CONTROL if token in special else kinds.NORMAL for token in tokens]
    )
    writer.add_token_merges([m if isinstance(m, str) else " ".join(m) for m in merges])
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_add_bos_token(False)
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    for name, values in read_tensors(fetch(SMOL, WEIGHTS)).items():
        # ggml rotates neighbouring pairs, and the checkpoint a head's two halves.
        if count := heads.get(name.split(".")[-2]):
            halves = values.reshape(count, 2, -1, values.shape[1])
            values = halves.swapaxes(1, 2).reshape(values.shape)
        stored = values.astype("<f2") if values.ndim == 2 else values
        writer.add_tensor(names.get_name(name, try_suffixes=(".weight",)), stored)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def language_model(kind: str) -> Path:
    path = MODELS / f"smollm2-{kind}.gguf"
    partial = path.with_suffix(".partial")
    if not path.exists():
        if kind == "F16":
            write_gguf(partial)
        else:
            quantize = LLAMA / "build/bin/llama-quantize"
            command = [quantize, language_model("F16"), partial, kind]
            subprocess.run([*map(str, command)], check=True, capture_output=True)
        partial.rename(path)
    return path


def speech_model() -> Path:
    """whisper.cpp's own converter would need PyTorch. Its test model has the right sizes, mel
    filters and vocabulary, and lacks only the tensors, which come last in the file."""
    path = MODELS / "whisper-base.bin"
    if path.exists():
        return path
    pieces = [(WHISPER / "whisper.cpp/models/for-tests-ggml-base.bin").read_bytes()]
    for given, values in read_tensors(fetch(SPEECH, WEIGHTS)).items():
        name = functools.reduce(lambda name, pair: name.replace(*pair), WHISPER_NAMES, given)
        in_f16 = values.ndim > 1 and "positional" not in name
        extents = (1, *values.shape) if "conv" in name and values.ndim == 1 else values.shape[::-1]
        head = struct.pack(f"<{3 + len(extents)}i", len(extents), len(name), in_f16, *extents)
        pieces += [head, name.encode(), values.astype("<f2" if in_f16 else "<f4").tobytes()]
    partial = path.with_suffix(".partial")
    partial.write_bytes(b"".join(pieces))
    return partial.rename(path)


def layer(name: str, *shape: int, bias: bool = True) -> Shapes:
    yield f"{name}.weight", shape
    if bias:
        yield f"{name}.bias", shape[:1]


def residual_block(name: str, inputs: int, outputs: int) -> Shapes:
    yield from layer(f"{name}.in_layers.0", inputs)
    yield from layer(f"{name}.in_layers.2", outputs, inputs, 3, 3)
    yield from layer(f"{name}.emb_layers.1", outputs, 1280)
    yield from layer(f"{name}.out_layers.0", outputs)
    yield from layer(f"{name}.out_layers.3", outputs, outputs, 3, 3)
    if inputs != outputs:
        yield from layer(f"{name}.skip_connection", outputs, inputs, 1, 1)


def attention_block(name: str, width: int) -> Shapes:
    inner = f"{name}.transformer_blocks.0"
    for norm in (f"{name}.norm", *(f"{inner}.norm{i}" for i in (1, 2, 3))):
        yield from layer(norm, width)
    for end in ("in", "out"):
        yield from layer(f"{name}.proj_{end}", width, width, 1, 1)
    for kind, context in (("attn1", width), ("attn2", 768)):
        for part, inputs in (("q", width), ("k", context), ("v", context)):
            yield from layer(f"{inner}.{kind}.to_{part}", width, inputs, bias=False)
        yield from layer(f"{inner}.{kind}.to_out.0", width, width)
    yield from layer(f"{inner}.ff.net.0.proj", 8 * width, width)
    yield from layer(f"{inner}.ff.net.2", width, 4 * width)


def unet() -> Shapes:
    levels, skips, width = (320, 640, 1280, 1280), [320], 320
    yield from layer("time_embed.0", 1280, 320)
    yield from layer("time_embed.2", 1280, 1280)
    yield from layer("input_blocks.0.0", 320, 4, 3, 3)
    for i in range(1, 12):
        if i % 3:
            yield from residual_block(f"input_blocks.{i}.0", width, levels[i // 3])
            width = levels[i // 3]
            yield from attention_block(f"input_blocks.{i}.1", width) if i < 9 else ()
        else:
            yield from layer(f"input_blocks.{i}.0.op", width, width, 3, 3)
        skips.append(width)
    yield from attention_block("middle_block.1", width)
    for i in (0, 2):
        yield from residual_block(f"middle_block.{i}", width, width)
    for i in range(12):
        yield from residual_block(f"output_blocks.{i}.0", width + skips.pop(), levels[3 - i // 3])
        width = levels[3 - i // 3]
        yield from attention_block(f"output_blocks.{i}.1", width) if i > 2 else ()
        if i in (2, 5, 8):
            yield from layer(f"output_blocks.{i}.{1 + (i > 2)}.conv", width, width, 3, 3)
    yield from layer("out.0", 320)
    yield from layer("out.2", 4, 320, 3, 3)


def text_encoder() -> Shapes:
    yield from layer("embeddings.token_embedding", 49408, 768, bias=False)
    yield from layer("embeddings.position_embedding", 77, 768, bias=False)
    yield from layer("final_layer_norm", 768)
    for name in (f"encoder.layers.{i}" for i in range(12)):
        for part in ("q", "k", "v", "out"):
            yield from layer(f"{name}.self_attn.{part}_proj", 768, 768)
        for i, shape in ((1, (3072, 768)), (2, (768, 3072))):
            yield from layer(f"{name}.layer_norm{i}", 768)
            yield from layer(f"{name}.mlp.fc{i}", *shape)


def diffusion_model() -> Path:
    """Stable Diffusion 1.5's U-Net and text encoder, with seeded weights. The norms have a gain of
    one, so that values keep their usual size and an error in any layer reaches the picture."""
    path = MODELS / "sd15-seeded-2.safetensors"
    if path.exists():
        return path
    parts = {
        "model.diffusion_model": unet(),
        "cond_stage_model.transformer.text_model": text_encoder(),
    }
    shapes = {f"{part}.{name}": shape for part, each in parts.items() for name, shape in each}
    header, end = {}, 0
    for name, shape in shapes.items():
        start, end = end, end + 2 * math.prod(shape)
        header[name] = {"dtype": "F16", "shape": shape, "data_offsets": [start, end]}
    text = json.dumps(header).encode()
    numpy, partial = import_module("numpy"), path.with_suffix(".partial")
    random = numpy.random.default_rng(1)
    MODELS.mkdir(parents=True, exist_ok=True)
    with partial.open("wb") as file:
        file.write(struct.pack("<Q", len(text)) + text)
        for name, shape in shapes.items():
            is_gain = len(shape) == 1 and name.endswith(".weight")
            width = 0.1 if len(shape) == 1 else math.sqrt(3 / math.prod(shape[1:]))
            values = is_gain + width * (2 * random.random(shape, "f4") - 1)
            file.write(values.astype("<f2").tobytes())
    return partial.rename(path)
