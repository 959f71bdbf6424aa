"""An open_clip model: pictures and text as unit vectors in one space."""

from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from huggingface_hub import snapshot_download
from PIL import Image, ImageOps
from torch import Tensor
from torch.overrides import TorchFunctionMode

from skaldkit.errors import OptionError, needs_extra
from skaldkit.footage.calibration import DEFAULT_ENCODER, calibration_of
from skaldkit.footage.features import is_label
from skaldkit.models import best_device, device_turn, fast_dtype, loading

BATCH = 32


def load_encoder(name: str = DEFAULT_ENCODER) -> "Encoder":
    """The encoder "ARCHITECTURE/WEIGHTS" of open_clip, "hf-hub:REPOSITORY" or "local-dir:FOLDER", loaded once."""
    if is_label(name):
        raise OptionError(f"{name} knows no words. Captions need a data set of the library's own embeddings.")
    with device_turn(cpu_too=True):
        return _loaded(name)


class Encoder:
    def __init__(self, name: str) -> None:
        self.name = name
        self._device = best_device()
        self._dtype = fast_dtype(self._device)
        with loading(name):
            import open_clip

            if hub := calibration_of(name).hub:
                with needs_extra("search", name):
                    import transformers  # noqa: F401  (for its tokenizer)
                # As "hf-hub:", its tokenizer would ask for a file that the repository lacks.
                name = f"local-dir:{snapshot_download(hub, allow_patterns=['*.json', '*.safetensors'])}"
            whole = name.startswith(("hf-hub:", "local-dir:"))
            architecture, _, weights = (name, "", "") if whole else name.partition("/")
            with _SkipInitialisation():
                model = open_clip.create_model(architecture, weights or None, require_pretrained=True)
            self._tokenize = open_clip.get_tokenizer(architecture)
        self._model = model.eval().requires_grad_(False).to(self._device)
        self._model.visual.to(self._dtype)
        preprocessing = model.visual.preprocess_cfg
        self.side = int(np.max(preprocessing["size"]))
        self._resize_mode = preprocessing["resize_mode"]
        self._resampling = Image.Resampling[
            "BILINEAR" if preprocessing["interpolation"] == "bilinear" else "BICUBIC"
        ]
        self._mean, self._deviation = (
            255 * torch.tensor(preprocessing[part], device=self._device)[:, None, None]
            for part in ("mean", "std")
        )

    @torch.no_grad()
    def embed_images(self, pictures: Sequence[np.ndarray] | np.ndarray) -> np.ndarray:
        """RGB uint8 pictures of any size -> float32 [pictures, dim]."""
        embeddings = []
        for at in range(0, len(pictures), BATCH):
            squares = np.stack([self._square(picture) for picture in pictures[at : at + BATCH]])
            with device_turn(cpu_too=True):  # one batch uses every core
                pixels = torch.from_numpy(squares).to(self._device).permute(0, 3, 1, 2).float()
                pixels = pixels.sub_(self._mean).div_(self._deviation).to(self._dtype)
                embeddings.append(self._model.encode_image(pixels).cpu().float())
        return F.normalize(torch.cat(embeddings), dim=-1).numpy()

    @torch.no_grad()
    def embed_texts(self, texts: Sequence[str]) -> np.ndarray:
        """float32 [texts, dim]. A text too long for the model is the mean of its pieces, so all of it counts."""
        pieces = [self._pieces(text) for text in texts]
        distinct = sorted({piece for own in pieces for piece in own}, key=lambda piece: (len(piece), piece))
        batches = [self._tokenize(distinct[at : at + BATCH]) for at in range(0, len(distinct), BATCH)]
        with device_turn(cpu_too=True):
            rows = torch.cat([self._encode_text(tokens.to(self._device)).cpu() for tokens in batches])
        embedded = dict(zip(distinct, F.normalize(rows, dim=-1), strict=True))
        means = [torch.stack([embedded[piece] for piece in own]).mean(dim=0) for own in pieces]
        return F.normalize(torch.stack(means), dim=-1).numpy()

    def _square(self, picture: np.ndarray) -> np.ndarray:
        """As the model saw pictures in training: their middle, or all of them, squashed or padded."""
        height, width, _ = picture.shape
        if self._resize_mode == "shortest" and min(height, width) == self.side:
            top, left = round((height - self.side) / 2), round((width - self.side) / 2)
            return picture[top : top + self.side, left : left + self.side]
        resize: Any = {"shortest": ImageOps.fit, "squash": Image.Image.resize, "longest": ImageOps.pad}
        return np.asarray(
            resize[self._resize_mode](Image.fromarray(picture), (self.side,) * 2, self._resampling)
        )

    def _pieces(self, text: str) -> list[str]:
        tokens, longer = self._tokenize([text, f"{text} a"])
        if len(text) < 20 or not torch.equal(tokens, longer):  # one more word would still be seen
            return [text]
        middle = len(text) // 2
        space = text.find(" ", middle, middle + middle // 2)
        middle = middle if space < 0 else space
        return self._pieces(text[:middle]) + self._pieces(text[middle:])

    def _encode_text(self, tokens: Tensor) -> Tensor:
        model = self._model
        causal = (
            getattr(model, "attn_mask", None) is not None and getattr(model, "text_pool_type", "") == "argmax"
        )
        if not causal or not isinstance(model.text_projection, Tensor):
            return model.encode_text(tokens)
        # No token attends to a later one, so the padding, most of the 77 places, need not be computed.
        ends = tokens.argmax(dim=-1)
        length = int(ends.max()) + 1
        x = model.token_embedding(tokens[:, :length]) + model.positional_embedding[:length]
        x = model.transformer(x, attn_mask=model.attn_mask[:length, :length])
        return model.ln_final(x[torch.arange(len(x)), ends]) @ model.text_projection


class _SkipInitialisation(TorchFunctionMode):
    """Drawing random weights that the checkpoint then overwrites is half of the time that loading takes."""

    def __torch_function__(
        self, function: Callable[..., Any], types: Any, args: tuple[Any, ...] = (), kwargs: Any = None
    ) -> Any:
        if getattr(function, "__name__", "") in {"normal_", "uniform_", "kaiming_uniform_"}:
            return args[0] if args else kwargs["tensor"]
        return function(*args, **(kwargs or {}))


_loaded = cache(Encoder)
