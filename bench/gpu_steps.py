"""What the steps of gpu_check.py share: running a program within a time, and their results."""

import json
import os
import shutil
import signal
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

PASSED, FAILED, INCOMPLETE, NOT_RUN = "passed", "FAILED", "incomplete", "not run"
OUT_OF_TIME, NOT_STARTED = 124, 127
SMALLEST_CASE = "mb1ic1ih1oc1kh1"

Record = dict[str, Any]


@dataclass
class Step:
    name: str
    outcome: str
    text: str


def run(command: list[str], seconds: float) -> tuple[int, str, str]:
    """Keeps what a command has printed if it runs out of time."""
    if not shutil.which(command[0]):
        return NOT_STARTED, "", f"there is no {command[0]}\n"
    pipe = subprocess.PIPE
    child = subprocess.Popen(command, stdout=pipe, stderr=pipe, text=True, start_new_session=True)
    try:
        output, notes = child.communicate(timeout=max(seconds, 0))
    except subprocess.TimeoutExpired:
        os.killpg(child.pid, signal.SIGKILL)
        return (OUT_OF_TIME, *child.communicate())
    return child.returncode, output, notes


def whole_lines(output: str) -> list[Record]:
    return [json.loads(line) for line in output.split("\n")[:-1]]


def block(lines: list[str], most: int = 20) -> str:
    return "\n\n" + "\n".join("    " + line for line in lines[:most]) if lines else ""


def outcome(failed: bool, finished: bool = True) -> str:
    return FAILED if failed else PASSED if finished else INCOMPLETE


@dataclass
class Part:
    """Steps on one device, which share `seconds`."""

    build: Path
    device: str
    seconds: float
    ggml: Path | None

    def __post_init__(self) -> None:
        self.end = time.monotonic() + self.seconds

    def allowance(self, share: float) -> float:
        return min(share * self.seconds, self.end - time.monotonic())

    def program(self, name: str, *words: str) -> list[str]:
        return [str(self.build / name), *words]

    def ask(self, backend: str) -> tuple[bool, str]:
        """Whether a backend opens, and its description or the reason."""
        words = ["support", "-b", backend, *self.ggml_options, SMALLEST_CASE]
        words += ["--solver=naive"] if backend == self.device else []
        status, output, notes = run(self.program("stridewise", *words), 40)
        return not status, notes.strip() if status else output.splitlines()[0]

    @property
    def ggml_options(self) -> list[str]:
        return [f"--ggml={self.ggml}"] if self.ggml else []

    @property
    def ggml_device(self) -> str:
        return "ggml:Vulkan0" if self.device == "vulkan" else "ggml:CUDA0"
