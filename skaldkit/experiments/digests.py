"""Short names for data and for code, under which results are kept."""

import hashlib
import inspect
import json
from functools import cached_property
from types import CodeType
from typing import Any

import torch
from torch import Tensor


def digest(*parts: Any) -> str:
    """A short name for tensors, bytes and plain values."""
    hashed = hashlib.sha256()
    for part in parts:
        if isinstance(part, Tensor):
            hashed.update(part.contiguous().numpy().data)
        else:
            hashed.update(part if isinstance(part, bytes) else json.dumps(part, default=float).encode())
    return hashed.hexdigest()[:20]


def code_digest(*roots: Any) -> str:
    """A name for these functions and classes, and for all of our code and constants that they refer to.

    It reads what is loaded and not the files, which differ after an edit until Python is started again.
    """
    seen: set[int] = set()

    def facts(value: Any, names: dict[str, Any]) -> Any:
        if isinstance(value, property | cached_property):
            value = value.fget if isinstance(value, property) else value.func
        if isinstance(value, CodeType):
            used = [names[name] for name in value.co_names if name in names]
            return [value.co_code.hex(), value.co_names, facts([value.co_consts, used], names)]
        if isinstance(value, list | tuple | dict):
            return [facts(part, names) for part in (value.items() if isinstance(value, dict) else value)]
        if isinstance(value, set | frozenset):
            return sorted(map(repr, value))
        if not (callable(value) or isinstance(value, classmethod)):
            return value if isinstance(value, str | float | int) else None
        if id(value := inspect.unwrap(value)) in seen:
            return None
        seen.add(id(value))
        ours = str(getattr(value, "__module__", "")).startswith("skaldkit.")
        if inspect.isfunction(value):
            return facts(
                [value.__code__, value.__defaults__, value.__kwdefaults__], value.__globals__ if ours else {}
            )
        if inspect.isclass(value) and ours:
            members = {name: part for name, part in vars(value).items() if name[:2] != "__" or callable(part)}
            return facts([value.__bases__, members], {})
        return None

    return digest(torch.__version__, facts(roots, {}))
