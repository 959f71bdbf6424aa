"""Short names for data and for code, under which results are kept."""

import hashlib
import inspect
import json
import sys
from dataclasses import is_dataclass
from functools import cached_property
from types import CodeType, FunctionType
from typing import Any, cast

import torch
from torch import Tensor

_DECISIVE = ("skaldkit.coherence", "skaldkit.experiments", "skaldkit.footage.calibration")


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
    """A name for all in the modules of these functions, and in those of ours that they draw on.

    It reads what is loaded and not the files, which differ after an edit until Python is started again.
    """
    modules, facts = [root.__module__ for root in roots], []
    for module in modules:  # the list grows on the way
        members = {name: value for name, value in vars(sys.modules[module]).items() if name[:2] != "__"}
        homes = (
            str(getattr(value, "__module__", getattr(value, "__name__", ""))) for value in members.values()
        )
        modules += sorted({home for home in homes if home.startswith(_DECISIVE) and home not in modules})
        facts.append(_facts(members))
    return digest(torch.__version__, facts)


def _facts(value: Any) -> Any:
    """The code and the constants in a value, as plain data."""
    value = (
        value.fget
        if isinstance(value, property)
        else value.func
        if isinstance(value, cached_property)
        else value
    )
    if isinstance(value, CodeType):
        return [value.co_code.hex(), value.co_names, _facts(value.co_consts)]
    if isinstance(value, list | tuple | dict):
        return list(map(_facts, value.items() if isinstance(value, dict) else value))
    if inspect.isclass(value):
        own = {name: part for name, part in vars(value).items() if name[:2] != "__" or callable(part)}
        return _facts(own) if value.__module__.startswith(_DECISIVE) else None
    if isinstance(value, FunctionType | classmethod) and inspect.isfunction(
        function := inspect.unwrap(cast(Any, value))
    ):
        return _facts([function.__code__, function.__defaults__, function.__kwdefaults__])
    if is_dataclass(value):
        return _facts(vars(value))
    return (
        sorted(map(repr, value))
        if isinstance(value, frozenset)
        else value
        if isinstance(value, str | float | int)
        else None
    )
