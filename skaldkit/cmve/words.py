"""Text as the words that carry its meaning, and as a sentence embedding."""

import re
import unicodedata
from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np

from skaldkit.errors import needs_extra

SENTENCE_MODEL = "sentence-transformers/all-MiniLM-L6-v2"
_BATCH = 64
_TOKENS = 256  # what the model was trained on


@cache
def stop_words() -> frozenset[str]:
    with needs_extra("cmve", "Comparing words"):
        from spacy.lang.en.stop_words import STOP_WORDS
    return frozenset(words_of(" ".join(STOP_WORDS)))


def words_of(text: str) -> list[str]:
    """Words in lower case, without their accents."""
    return re.findall(
        r"[^\W_]+", re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", text)).casefold()
    )


def content_words(text: str) -> set[str]:
    """All but the stop words. A regular plural is the same word as its singular."""
    words = (word for word in words_of(text) if word not in stop_words())
    return {re.sub(r"(?<=...)(?:ies|ie|y|es|e|(?<!s)s)$", "", word) for word in words}


def embed_sentences(texts: Sequence[str]) -> np.ndarray:
    """float32 [texts, 384], unit rows. A text too long for the model is read in pieces, so all counts."""
    import torch

    from skaldkit.devices import device_turn

    with device_turn():
        tokenizer, model = _sentence_model()
    sums = torch.zeros(len(texts), model.config.hidden_size)
    for at in range(0, len(texts), _BATCH):
        tokens = tokenizer(
            list(texts[at : at + _BATCH]),
            padding=True,
            truncation=True,
            max_length=_TOKENS,
            return_overflowing_tokens=True,
            return_tensors="pt",
        )
        owners = at + tokens.pop("overflow_to_sample_mapping")
        for pieces in torch.arange(len(owners)).split(_BATCH):
            with device_turn():
                batch = {name: values[pieces].to(model.device) for name, values in tokens.items()}
                states = model(**batch).last_hidden_state * batch["attention_mask"][..., None]
                sums.index_add_(0, owners[pieces], states.sum(dim=1).cpu())
    return torch.nn.functional.normalize(sums, dim=-1).numpy()


@cache
def _sentence_model() -> tuple[Any, Any]:
    from skaldkit.cmve.pretrained import from_hub
    from skaldkit.models import loading

    with needs_extra("cmve", "Ranking descriptions"):
        from transformers import AutoModel, AutoTokenizer
    with loading(SENTENCE_MODEL):
        return AutoTokenizer.from_pretrained(SENTENCE_MODEL), from_hub(AutoModel, SENTENCE_MODEL)
