"""The two halves of CLIP and of SigLIP 2, for the CPU. Each is built when it is first needed."""

import html
import json
import string
from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

import numpy as np
from safetensors import safe_open
from tokenizers import Tokenizer

from skaldkit.footage.calibration import CLIP_HUB, SIGLIP_HUB
from skaldkit.graphs import OPEN_CLIP, TIMM, Graph, Runner, patches_of
from skaldkit.models import hub_file, in_fp32

LAYERS = 12
_UNPUNCTUATED = str.maketrans("_", " ", string.punctuation.replace("_", ""))


class Towers(ABC):
    """An open_clip checkpoint on Hugging Face. Pictures go through it in 8 bits, and texts in 32."""

    patch: int  # pixels across one
    epsilon: float
    text_prefix: str

    def __init__(self, repository: str) -> None:
        self._weights = safe_open(hub_file(repository, "open_clip_model.safetensors"), "numpy")
        self._vocabulary = hub_file(repository, "tokenizer.json")
        config = json.loads(Path(hub_file(repository, "open_clip_config.json")).read_text())
        self.preprocessing = config["preprocess_cfg"] | {
            "size": config["model_cfg"]["vision_cfg"]["image_size"]
        }
        self._context = config["model_cfg"]["text_cfg"]["context_length"]

    def holds(self, text: str) -> bool:
        return len(self._tokens(text)) < self._context

    @abstractmethod
    def read(self, texts: Sequence[str]) -> np.ndarray: ...

    def see(self, pixels: np.ndarray) -> np.ndarray:
        return self._seeing(patches_of(pixels, self.patch))[:, 0]

    @abstractmethod
    def _picture_steps(self, graph: Graph) -> str: ...

    @abstractmethod
    def _text_steps(self, graph: Graph) -> str: ...

    def _tokens(self, text: str) -> list[int]:
        return self._tokenizer.encode(self._cleaned(text)).ids

    def _cleaned(self, text: str) -> str:
        """As the model's texts were in training."""
        import ftfy

        return " ".join(html.unescape(html.unescape(ftfy.fix_text(text))).lower().split())

    def _through(self, texts: list[list[int]], length: int) -> np.ndarray:
        """`[texts, length, dim]`. Of the vocabulary, which is most of SigLIP, only these tokens are read."""
        table = self._weights.get_slice(f"{self.text_prefix}token_embedding.weight")
        tokens = np.array([own + [0] * (length - len(own)) for own in texts])
        distinct, places = np.unique(tokens, return_inverse=True)
        rows = np.concatenate([table[token : token + 1] for token in distinct.tolist()])
        positions = self._weights.get_tensor(f"{self.text_prefix}positional_embedding")
        return self._reading(rows[places] + positions[:length])

    @cached_property
    def _tokenizer(self) -> Tokenizer:
        tokenizer = Tokenizer.from_file(self._vocabulary)
        tokenizer.encode_special_tokens = True  # in a text, their names are only words
        return tokenizer

    @cached_property
    def _reading(self) -> Runner:
        graph = Graph(self._weights, self.text_prefix, epsilon=self.epsilon)
        return graph.runner(self._text_steps(graph))

    @cached_property
    def _seeing(self) -> Runner:
        graph = Graph(self._weights, "visual.", epsilon=self.epsilon, int8=not in_fp32())
        return graph.runner(self._picture_steps(graph))


class CLIP(Towers):
    patch, epsilon, text_prefix = 32, 1e-5, ""

    def read(self, texts: Sequence[str]) -> np.ndarray:
        # No token attends to a later one, so the padding, most of the 77 places, need not be computed.
        tokens = [self._tokens(text) for text in texts]
        lengths = np.array([len(own) for own in tokens])
        ends = self._through(tokens, lengths.max())[np.arange(len(tokens)), lengths - 1]
        return ends @ self._weights.get_tensor("text_projection")

    def _text_steps(self, graph: Graph) -> str:
        x = "input"
        for layer in range(LAYERS):
            x = graph.block(x, OPEN_CLIP.under(f"transformer.resblocks.{layer}."), "QuickGelu", causal=True)
        return graph.norm(x, "ln_final.")

    def _picture_steps(self, graph: Graph) -> str:
        x = graph.led_by(graph.tensor("class_embedding"), graph.embedded("conv1.weight"))
        x = graph.norm(graph.op("Add", x, graph.tensor("positional_embedding")), "ln_pre.")
        for layer in range(LAYERS):
            names = OPEN_CLIP.under(f"transformer.resblocks.{layer}.")
            x = graph.block(x, names, "QuickGelu", first_only=layer == LAYERS - 1)
        return graph.op("MatMul", graph.norm(x, "ln_post."), graph.tensor("proj"))


class SigLIP(Towers):
    patch, epsilon, text_prefix = 16, 1e-6, "text."

    def read(self, texts: Sequence[str]) -> np.ndarray:
        return self._through([self._tokens(text) for text in texts], self._context)[:, -1]

    def _cleaned(self, text: str) -> str:
        return " ".join(super()._cleaned(text).translate(_UNPUNCTUATED).split())

    def _text_steps(self, graph: Graph) -> str:
        x = "input"
        for layer in range(LAYERS):
            x = graph.block(x, OPEN_CLIP.under(f"transformer.resblocks.{layer}."), "FastGelu")
        return graph.linears(graph.norm(x, "ln_final."), "text_projection.")[0]

    def _picture_steps(self, graph: Graph) -> str:
        offsets = graph.tensor("trunk.pos_embed") + graph.tensor("trunk.patch_embed.proj.bias")
        x = graph.op("Add", graph.embedded("trunk.patch_embed.proj.weight"), offsets)
        for layer in range(LAYERS):
            x = graph.block(x, TIMM.under(f"trunk.blocks.{layer}."), "Gelu")
        # One learnt token attends to all the patches, and is the embedding.
        x, pool = graph.norm(x, "trunk.norm."), "trunk.attn_pool."
        names = TIMM._replace(merge="proj.", second_norm="norm.").under(pool)
        query = graph.linears(graph.first(graph.led_by(graph.tensor(f"{pool}latent"), x)), f"{pool}q.")
        x = graph.merged(*query, *graph.linears(x, f"{pool}kv.", 2, mixed=True), names=names)
        return graph.mlp(x, names, "Gelu")


KINDS: dict[str, type[Towers]] = {CLIP_HUB: CLIP, SIGLIP_HUB: SigLIP}
