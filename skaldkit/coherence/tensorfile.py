"""Versioned safetensors files, which load without running code."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import Tensor

from skaldkit.errors import FileError
from skaldkit.files import PathLike, as_input, as_path


def tensor_bytes(holds: str, version: int, about: Mapping[str, Any], tensors: Mapping[str, Tensor]) -> bytes:
    """The content of a file of `tensors`, with the plain values in `about` as its header."""
    header = json.dumps({"holds": holds, "version": version, **about}, default=int)
    # Copies, since a file cannot hold weights that share their memory.
    return save(
        {name: value.cpu().contiguous().clone() for name, value in tensors.items()}, {"skaldkit": header}
    )


@contextmanager
def read_tensors(path: PathLike, holds: str, version: int) -> Iterator[tuple[Any, dict[str, Tensor]]]:
    """Yield a file's header and tensors. If the block finds them malformed, the file is refused."""
    if not as_input(path).is_file():
        raise FileError(f"There is no {holds} file at {path}. Check the path.")
    try:
        with safe_open(as_path(path), "pt") as file:
            about = json.loads(file.metadata()["skaldkit"])
            if about["holds"] != holds:
                raise FileError(f"{path} holds a {about['holds']}, not a {holds}. Check the path.")
            if about["version"] > version:
                raise FileError(f"{path} was written by a newer skaldkit. Upgrade to open it.")
            tensors = {name: file.get_tensor(name).clone() for name in file.keys()}  # noqa: SIM118
        if not all(value.isfinite().all() for value in tensors.values()):
            raise ValueError("NaN")
        yield about, tensors
    except (
        SafetensorError,
        OSError,
        ArithmeticError,
        LookupError,
        TypeError,
        ValueError,
        RuntimeError,
    ) as error:
        raise FileError(
            f"{path} is damaged, or is not a {holds} saved by skaldkit. "
            "Name the .safetensors file that `save` wrote."
        ) from error
