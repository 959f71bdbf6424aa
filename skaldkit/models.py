"""Where models run, in what precision, and what to say when one cannot be loaded."""

import os
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from functools import cache

import torch

from skaldkit.errors import ModelError, OptionError, SkaldError, check_choice, warn

_CPU = torch.device("cpu")
_turn = threading.RLock()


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
    with _turn if cpu_too or best_device() != _CPU else nullcontext():
        yield


def fast_dtype(device: torch.device) -> torch.dtype:
    """Half precision where the hardware has it, since emulating it is slower than fp32.

    SKALDKIT_PRECISION=fp32 turns it off.
    """
    precision = os.environ.get("SKALDKIT_PRECISION", "auto")
    check_choice("SKALDKIT_PRECISION", precision, ["auto", "fp32"])
    if precision == "fp32":
        return torch.float32
    if device.type == "cpu":
        return torch.bfloat16 if torch.cpu._is_avx512_bf16_supported() else torch.float32
    if device.type == "cuda" and torch.cuda.get_device_capability(device) >= (8, 0):
        return torch.bfloat16
    return torch.float16


@contextmanager
def loading(name: str) -> Iterator[None]:
    """Turn the many ways in which fetching or opening a model fails into one message."""
    try:
        yield
    except SkaldError:
        raise
    except Exception as error:
        cause = str(error).strip().partition("\n")[0][:300]
        advice = (
            "It is downloaded from huggingface.co on first use. Check the name and the connection, "
            "or copy the Hugging Face cache (HF_HOME) from a machine that has it."
            if _from_the_hub(error)
            else "Check its name, and that its files are whole."
        )
        raise ModelError(f"Cannot load the model {name}: {cause}\n{advice}") from error


@contextmanager
def hushed() -> Iterator[None]:
    """Transformers shows bars as it loads, and warns of a model's own settings, which no user can act on."""
    from transformers.utils import logging

    verbosity, bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        yield
    finally:
        logging.set_verbosity(verbosity)
        if bars:
            logging.enable_progress_bar()


def _from_the_hub(error: BaseException | None) -> bool:
    from huggingface_hub.errors import HfHubHTTPError, LocalEntryNotFoundError

    if error is None or isinstance(error, HfHubHTTPError | LocalEntryNotFoundError | ConnectionError):
        return error is not None
    return _from_the_hub(error.__cause__ or error.__context__)


def _after_fork() -> None:
    """OpenMP's threads do not survive a fork, and a child that waits for them hangs."""
    global _turn
    _turn = threading.RLock()
    torch.set_num_threads(1)


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)
