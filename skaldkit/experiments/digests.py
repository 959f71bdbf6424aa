"""Short names for data and for code, under which results are kept."""

import dis
import hashlib
import inspect
import json
import sys
import sysconfig
from dataclasses import fields, is_dataclass
from datetime import date
from enum import Enum
from functools import cached_property, partial
from itertools import pairwise
from numbers import Number, Real
from pathlib import PurePath
from types import CodeType, EllipsisType, FunctionType, MethodType, SimpleNamespace
from typing import Any, cast

import numpy as np
import pandas as pd
import torch
from torch import Tensor, nn

from skaldkit.coherence.abilities import as_tensor

_DECISIVE = ("skaldkit.coherence", "skaldkit.experiments", "skaldkit.footage.calibration")
_FIRST_LINE = "__firstlineno__"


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


def settings_of(config: Any) -> dict[str, Any]:
    """A config as plain values. Code of the user's own is among them, since it decides the run as they do."""
    settings = {field.name: getattr(config, field.name) for field in fields(config)}
    code = [kind for kind in type(config).__mro__ if not _ours(kind) and kind is not object]
    facts = _OwnCode().facts
    return {name: facts(value) for name, value in settings.items()} | ({"code": facts(code)} if code else {})


def _ours(value: Any) -> bool:
    return str(value.__module__).startswith(_DECISIVE)


def _is_users(value: Any) -> bool:
    """Whether it was written in a notebook or in a file beside one, and not installed."""
    home = value.__name__ if inspect.ismodule(value) else str(getattr(value, "__module__", None))
    file = getattr(sys.modules.get(home), "__file__", None)
    if home == "__main__" or file is None:
        return home == "__main__" or (inspect.isfunction(value) and home not in sys.modules)
    installed = "-packages" in file or file.startswith(sysconfig.get_path("stdlib"))
    return not installed and home.partition(".")[0] != "skaldkit"


class _OwnCode:
    """Follows a user's classes and functions to the globals that they name. Of all else it takes the name."""

    def __init__(self) -> None:
        self.seen: dict[int, Any] = {}

    def facts(self, value: Any) -> Any:
        if value is None or isinstance(value, str | Real):
            return value
        if isinstance(value, list | tuple | dict):
            return list(map(self.facts, value.items() if isinstance(value, dict) else value))
        if isinstance(value, set | frozenset):
            return sorted(map(self.facts, value), key=repr)
        if isinstance(value, np.ndarray | pd.Series | pd.DataFrame) and not np.issubdtype(
            (value := np.asarray(value)).dtype, np.number
        ):
            return self.facts(value.tolist())
        if isinstance(value, Tensor | np.ndarray):
            return digest(as_tensor(value))
        if isinstance(value, PurePath | range | slice | bytes | date | Enum):
            return repr(value)
        if isinstance(value, SimpleNamespace):
            return self.facts(vars(value))
        if isinstance(value, nn.Module) and id(value) not in self.seen:
            self.seen[id(value)] = value
            own = {name: part for name, part in vars(value).items() if name[0] != "_" and name != "training"}
            return self.facts([type(value), own, list(value.children()), value.state_dict()])
        if isinstance(value, MethodType):
            return self.facts([value.__func__, value.__self__])
        if isinstance(value, partial):
            return self.facts([value.func, value.args, value.keywords])
        if isinstance(value, property | staticmethod | classmethod):
            return self.facts(value.fget if isinstance(value, property) else value.__func__)
        name = getattr(value, "__qualname__", None) or type(value).__qualname__
        if id(value) in self.seen or not _is_users(value):
            return value.fingerprint if hasattr(type(value), "fingerprint") else name
        self.seen[id(value)] = value
        if inspect.isclass(value) or inspect.ismodule(value):
            return self.facts([_members(value), getattr(value, "__bases__", None)])
        if not inspect.isfunction(function := inspect.unwrap(value)):
            return self.facts([type(value), getattr(value, "__dict__", None)])
        named = {key: function.__globals__.get(key) for key in _names(function.__code__)}
        enclosed = [cell.cell_contents for cell in function.__closure__ or ()]
        defaults = [function.__defaults__, function.__kwdefaults__]
        return [_facts(function.__code__), self.facts([named, enclosed, defaults])]


def _members(owner: Any) -> dict[str, Any]:
    """What was written in a class or a module. Python's function for its annotations leads to line numbers."""
    return {
        name: part
        for name, part in vars(owner).items()
        if name[:2] != "__" or (callable(part) and not name.startswith("__annotate"))
    }


def _names(code: CodeType) -> list[str]:
    """The globals that `code` reads."""
    own = [step.argval for step in dis.get_instructions(code) if step.opname == "LOAD_GLOBAL"]
    return own + [name for inner in code.co_consts if isinstance(inner, CodeType) for name in _names(inner)]


def _facts_of_code(code: CodeType) -> Any:
    """The body of a class stores the line on which it starts, and that is left out."""
    if _FIRST_LINE not in code.co_names:
        return [code.co_code.hex(), code.co_names, _facts(code.co_consts)]
    steps = pairwise(dis.get_instructions(code))
    return _facts([(step.opname, step.argval) for step, after in steps if after.argval != _FIRST_LINE])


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
        return _facts_of_code(value)
    if isinstance(value, list | tuple | dict):
        return list(map(_facts, value.items() if isinstance(value, dict) else value))
    if inspect.isclass(value):
        return _facts(_members(value)) if _ours(value) else None
    if isinstance(value, FunctionType | classmethod) and inspect.isfunction(
        function := inspect.unwrap(cast(Any, value))
    ):
        return _facts([function.__code__, function.__defaults__, function.__kwdefaults__])
    if is_dataclass(value):
        return _facts(vars(value))
    if isinstance(value, frozenset):
        return sorted(map(repr, value))
    return repr(value) if isinstance(value, str | Number | bytes | slice | EllipsisType) else None
