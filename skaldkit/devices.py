"""Where PyTorch runs a model, and in what precision."""

import os
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from functools import cache

import torch

from skaldkit.errors import OptionError, warn
from skaldkit.models import in_fp32, one_at_a_time

_CPU = torch.device("cpu")


def best_device() -> torch.device:
    """CUDA, else Apple's GPU, else the CPU. SKALDKIT_DEVICE overrides the choice."""
    found = torch.accelerator.current_accelerator(check_available=True) or _CPU
    chosen = os.environ.get("SKALDKIT_DEVICE")
    try:
        device = torch.device(chosen or found)
        there = device.type in {"cpu", found.type} and (
            device.type != "cuda" or (device.index or 0) < torch.cuda.device_count()
        )
    except RuntimeError:
        there = False
    if not there:
        raise OptionError(
            f"SKALDKIT_DEVICE is {chosen!r}, but there is no such device. Unset it, or use cpu."
        )
    return device if device.type != "cuda" or _has_kernels(device) else _CPU


@cache
def _has_kernels(card: torch.device) -> bool:
    """PyTorch calls CUDA available even on a card that it was not built for."""
    with warnings.catch_warnings(action="ignore"):  # its own account of this fills a screen
        major, minor = torch.cuda.get_device_capability(card)
    built = [name.rstrip("af").partition("_") for name in torch.cuda.get_arch_list()]  # such as sm_90a
    oldest = min((int(number) for _, _, number in built if number.isdigit()), default=0)
    if 10 * major + minor < oldest:
        warn(f"This PyTorch needs a card of sm_{oldest} or newer, not sm_{major}{minor}, so the CPU is used.")
    return 10 * major + minor >= oldest


@contextmanager
def device_turn(*, cpu_too: bool = False) -> Iterator[None]:
    """Around all work on a GPU, copies included: on Apple's, two threads at once kill the process."""
    with one_at_a_time() if cpu_too or best_device() != _CPU else nullcontext():
        yield


def fast_dtype(device: torch.device) -> torch.dtype:
    """Half precision where the hardware has it, since emulating it is slower than fp32."""
    if in_fp32():
        return torch.float32
    if device.type == "cpu":
        return torch.bfloat16 if torch.cpu._is_avx512_bf16_supported() else torch.float32
    if device.type == "cuda" and torch.cuda.get_device_capability(device) >= (8, 0):
        return torch.bfloat16
    return torch.float16


# OpenMP's threads do not survive a fork, and a child that waits for them hangs.
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=lambda: torch.set_num_threads(1))
