"""The two halves of any open_clip model, run by open_clip itself on the best device."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import open_clip
import torch
from torch.overrides import TorchFunctionMode

from skaldkit.devices import best_device, device_turn, fast_dtype


class OpenTowers:
    """With the methods of `towers.Towers`."""

    def __init__(self, name: str) -> None:
        whole = name.startswith(("hf-hub:", "local-dir:"))
        self._architecture, _, weights = (name, "", "") if whole else name.partition("/")
        with _SkipInitialisation():
            model = open_clip.create_model(self._architecture, weights or None, require_pretrained=True)
        self._device = best_device()
        self._dtype = fast_dtype(self._device)
        self._model = model.eval().requires_grad_(False).to(self._device)
        self._model.visual.to(self._dtype)
        self.preprocessing = model.visual.preprocess_cfg

    def holds(self, text: str) -> bool:
        return not torch.equal(*self._tokenize([text, f"{text} a"]))  # one more word would still be seen

    @torch.no_grad()
    def read(self, texts: Sequence[str]) -> np.ndarray:
        tokens = self._tokenize(list(texts))
        with device_turn(cpu_too=True):
            return self._model.encode_text(tokens.to(self._device)).cpu().numpy()

    @torch.no_grad()
    def see(self, pixels: np.ndarray) -> np.ndarray:
        planes = torch.from_numpy(pixels).permute(0, 3, 1, 2)
        with device_turn(cpu_too=True):
            return self._model.encode_image(planes.to(self._device, self._dtype)).cpu().float().numpy()

    @cached_property
    def _tokenize(self) -> Any:
        return open_clip.get_tokenizer(self._architecture)


class _SkipInitialisation(TorchFunctionMode):
    """Drawing random weights that the checkpoint then overwrites is half of the time that loading takes."""

    def __torch_function__(
        self, function: Callable[..., Any], types: Any, args: tuple[Any, ...] = (), kwargs: Any = None
    ) -> Any:
        if getattr(function, "__name__", "") in {"normal_", "uniform_", "kaiming_uniform_"}:
            return args[0] if args else kwargs["tensor"]
        return function(*args, **(kwargs or {}))
