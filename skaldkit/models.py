"""Fetching and loading models, and what to say when one cannot be loaded. None of it needs PyTorch."""

import os
import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager

from skaldkit.errors import ModelError, SkaldError, check_choice

_turn = threading.RLock()


def one_at_a_time() -> AbstractContextManager[object]:
    """Around loading a model, and around PyTorch work that uses every core."""
    return _turn


def in_fp32() -> bool:
    """Whether SKALDKIT_PRECISION turns off half precision and 8 bits."""
    precision = os.environ.get("SKALDKIT_PRECISION", "auto")
    check_choice("SKALDKIT_PRECISION", precision, ["auto", "fp32"])
    return precision == "fp32"


def hub_file(repository: str, name: str) -> str:
    """A file from Hugging Face. Once it is here, the network is not asked again."""
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    here = try_to_load_from_cache(repository, name)
    return here if isinstance(here, str) else hf_hub_download(repository, name)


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
    global _turn
    _turn = threading.RLock()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)
