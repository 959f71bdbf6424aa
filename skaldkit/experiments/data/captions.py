"""Captions for the tasks that need text: people's where there are any, else a model's."""

import io
from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import lru_cache, partial
from pathlib import PurePath
from typing import Any

import torch
from PIL import Image

from skaldkit.coherence.abilities import as_tensor
from skaldkit.devices import best_device, device_turn, fast_dtype
from skaldkit.errors import OptionError, needs_extra
from skaldkit.experiments.data.dataset import Dataset
from skaldkit.footage.encoder import load_encoder
from skaldkit.footage.features import Feature
from skaldkit.footage.library import Library
from skaldkit.models import loading

CAPTIONER = "HuggingFaceTB/SmolVLM-256M-Instruct"
PROMPT, OPENING = "Write a short caption for this image.", "The image shows"


def with_captions(
    data: Dataset,
    *,
    shots: Mapping[str, str] | None = None,
    videos: Mapping[str, str] | None = None,
    model_labelled: bool = False,
) -> Dataset:
    """`data` with captions by shot id, for caption tasks, or by video name, for one-caption tasks.

    A shot or video with no caption still serves as a decoy.

    `model_labelled=True` says so in the data set's name, and so in every table made from it.
    """
    table, extras = data.shots.copy(), dict(data.extras)
    if shots is not None:
        table["caption"] = [shots.get(shot, "") for shot in table.get("shot_id", table.index)]
        if (table.caption == "").all():
            raise OptionError(f"No caption names a shot of {data.name}. Key them by shot_id, or else by row.")
    if videos is not None:
        table["video_caption"] = [
            videos.get(name, videos.get(PurePath(name).name, "")) for name in table.video
        ]
        if (table.video_caption == "").all():
            raise OptionError(f"No caption names a video of {data.name}, such as {table.video[0]!r}.")
    for column, given in {"caption": shots, "video_caption": videos}.items():
        if given is not None:
            codes, texts = table[column].factorize()
            extras[column] = as_tensor(load_encoder(data.encoder).embed_texts(list(texts))[codes])
    name = f"{data.name}, model-labelled captions" if model_labelled else data.name
    return replace(data, name=name, shots=table, extras=extras)


def caption_shots(library: Library, shot_ids: Iterable[str], *, model: str = CAPTIONER) -> dict[str, str]:
    """A model-labelled caption of each shot's middle frame, by a SmolVLM model. The library keeps them."""
    shot_ids = list(shot_ids)
    options: Any = {"batched": True, "batch_size": 8, "sees": library.thumbnails, "stored_as": "text"}
    feature = Feature("caption", partial(_caption, model), f"{model} {PROMPT} {OPENING}", **options)
    return dict(zip(shot_ids, library.values(feature, shot_ids), strict=True))


@torch.no_grad()
@device_turn()
def _caption(name: str, jpegs: list[bytes]) -> list[str]:
    processor, model = _captioner(name)
    question = [{"role": "user", "content": [{"type": "image"}, {"type": "text", "text": PROMPT}]}]
    inputs = processor(
        text=[f"{processor.apply_chat_template(question, add_generation_prompt=True)} {OPENING}"]
        * len(jpegs),
        images=[[Image.open(io.BytesIO(jpeg))] for jpeg in jpegs],
        do_image_splitting=False,
        return_tensors="pt",
    ).to(model.device, model.dtype)
    tokens = model.generate(**inputs, max_new_tokens=16, do_sample=False)
    texts = processor.batch_decode(tokens[:, inputs.input_ids.shape[1] :], skip_special_tokens=True)
    return [text.partition(".")[0].strip() or "a picture" for text in texts]


@lru_cache(maxsize=1)
def _captioner(name: str) -> tuple[Any, Any]:
    with needs_extra("cmve", "Captioning"):
        from transformers import AutoModelForImageTextToText, AutoProcessor
    with loading(name):
        model: Any = AutoModelForImageTextToText.from_pretrained(name, use_safetensors=True)
        return AutoProcessor.from_pretrained(name), model.to(best_device(), fast_dtype(best_device()))
