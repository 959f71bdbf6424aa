"""Where models run, in what precision, and what to say when one cannot be downloaded."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

import torch

from skaldkit.errors import ModelError, SkaldError, check_choice


def best_device() -> torch.device:
    """CUDA, else Apple's GPU, else the CPU. SKALDKIT_DEVICE overrides the choice."""
    if chosen := os.environ.get("SKALDKIT_DEVICE"):
        return torch.device(chosen)
    return torch.accelerator.current_accelerator(check_available=True) or torch.device("cpu")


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
    if device.type == "cuda" and torch.cuda.is_bf16_supported(including_emulation=False):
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
        cause = str(error).strip().partition("\n")[0]
        raise ModelError(
            f"Cannot load the model {name}: {cause}\n"
            "It is downloaded from huggingface.co on first use. Check the name and the connection, "
            "or copy the Hugging Face cache (HF_HOME) from a machine that has it."
        ) from error
