"""The two halves of CLIP and of SigLIP 2, for the CPU. Each is built when it is first needed."""

import gzip
import html
import string
from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import cached_property
from importlib.metadata import distribution
from itertools import islice
from typing import Any, ClassVar

import numpy as np
from safetensors import safe_open
from tokenizers import Regex, Tokenizer, models, pre_tokenizers, processors

from skaldkit.footage.calibration import CLIP_HUB, SIGLIP_HUB
from skaldkit.graphs import OPEN_CLIP, TIMM, Graph, Runner, patches_of
from skaldkit.models import hub_file, in_fp32, one_at_a_time

LAYERS = 12
_SQUARE: dict[str, Any] = {"size": 224, "interpolation": "bicubic"}
_UNPUNCTUATED = str.maketrans("_", " ", string.punctuation.replace("_", ""))


class Towers(ABC):
    """An open_clip checkpoint on Hugging Face. Pictures go through it in 8 bits, and texts in 32."""

    patch: int  # pixels across one
    epsilon: float
    text_prefix: str
    context: int  # the most tokens of a text
    preprocessing: ClassVar[dict[str, Any]]  # as open_clip describes it

    def __init__(self, repository: str) -> None:
        self._repository = repository
        self._weights = safe_open(hub_file(repository, "open_clip_model.safetensors"), "numpy")
        self._tokenizer = self._load_tokenizer()
        self._tokenizer.encode_special_tokens = True  # in a text, their names are only words

    def holds(self, text: str) -> bool:
        return len(self._tokens(text)) < self.context

    @abstractmethod
    def read(self, texts: Sequence[str]) -> np.ndarray: ...

    def see(self, pixels: np.ndarray) -> np.ndarray:
        """Several threads may call it at once: the pictures of one fill the cores that another leaves idle."""
        with one_at_a_time():  # so that it is built once
            seeing = self._seeing
        return seeing(patches_of(pixels, self.patch))[:, 0]

    @abstractmethod
    def _load_tokenizer(self) -> Tokenizer: ...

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
    def _reading(self) -> Runner:
        graph = Graph(self._weights, self.text_prefix, epsilon=self.epsilon)
        return graph.runner(self._text_steps(graph))

    @cached_property
    def _seeing(self) -> Runner:
        graph = Graph(self._weights, "visual.", epsilon=self.epsilon, int8=not in_fp32())
        return graph.runner(self._picture_steps(graph))


class CLIP(Towers):
    patch, epsilon, text_prefix, context = 32, 1e-5, "", 77
    preprocessing: ClassVar = _SQUARE | {
        "resize_mode": "shortest",
        "mean": (0.48145466, 0.4578275, 0.40821073),
        "std": (0.26862954, 0.26130258, 0.27577711),
    }

    def _load_tokenizer(self) -> Tokenizer:
        """From the list of merges that comes with open_clip, which is slow to import."""
        listed = distribution("open_clip_torch").locate_file("open_clip/bpe_simple_vocab_16e6.txt.gz")
        with gzip.open(str(listed), "rt", encoding="utf-8") as lines:
            merges = [(left, right) for left, right in map(str.split, islice(lines, 1, 48_895))]
        letters = sorted(pre_tokenizers.ByteLevel.alphabet())
        tokens = [*letters, *(f"{letter}</w>" for letter in letters), *map("".join, merges)]
        numbers = {token: at for at, token in enumerate(tokens)}
        tokenizer = Tokenizer(models.BPE(numbers, merges, end_of_word_suffix="</w>"))
        words = pre_tokenizers.Split(
            Regex(r"(?i)'([stmd]|re|ve|ll)|\p{L}+|\p{N}|[^\s\p{L}\p{N}]+"), "removed", invert=True
        )
        tokenizer.pre_tokenizer = pre_tokenizers.Sequence(
            [words, pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=False)]
        )
        tokenizer.post_processor = processors.BertProcessing(("end", len(tokens) + 1), ("start", len(tokens)))
        return tokenizer

    def read(self, texts: Sequence[str]) -> np.ndarray:
        # No token attends to a later one, so the padding, most of the 77 places, need not be computed.
        tokens = [self._tokens(text) for text in texts]
        lengths = np.array([len(own) for own in tokens])
        ends = self._through(tokens, int(lengths.max()))[np.arange(len(tokens)), lengths - 1]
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
    patch, epsilon, text_prefix, context = 16, 1e-6, "text.", 64
    preprocessing: ClassVar = _SQUARE | {"resize_mode": "squash", "mean": (0.5,) * 3, "std": (0.5,) * 3}

    def _load_tokenizer(self) -> Tokenizer:
        return Tokenizer.from_file(hub_file(self._repository, "tokenizer.json"))

    def read(self, texts: Sequence[str]) -> np.ndarray:
        return self._through([self._tokens(text) for text in texts], self.context)[:, -1]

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
