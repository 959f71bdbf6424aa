"""Captions for the tasks that need text: people's where there are any, else a model's."""

import io
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import PurePath

import torch
from PIL import Image
from tqdm.auto import tqdm

from skaldkit.coherence.abilities import as_tensor
from skaldkit.errors import OptionError, needs_extra
from skaldkit.experiments.data.dataset import Dataset
from skaldkit.footage.encoder import load_encoder
from skaldkit.footage.library import Library
from skaldkit.models import best_device, device_turn, fast_dtype, loading

CAPTIONER = "HuggingFaceTB/SmolVLM-256M-Instruct"
PROMPT, OPENING = "Write a short caption for this image.", "The image shows"
BATCH = 8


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
    shot_ids, feature = list(shot_ids), ("caption", f"{model} {PROMPT} {OPENING}")
    known = library.features(*feature, shot_ids)
    if wanted := [shot for shot in shot_ids if shot not in known]:
        captioner = _Captioner(model)
        for at in tqdm(range(0, len(wanted), BATCH), "Captioning", unit="batch", leave=False, delay=2):
            ids = wanted[at : at + BATCH]
            texts = captioner([Image.open(io.BytesIO(jpeg)) for jpeg in library.thumbnails(ids)])
            library.put_features(
                *feature, {shot: text.encode() for shot, text in zip(ids, texts, strict=True)}
            )
    return {shot: text.decode() for shot, text in library.features(*feature, shot_ids).items()}


class _Captioner:
    @device_turn()
    def __init__(self, name: str) -> None:
        with needs_extra("cmve", "Captioning"):
            from transformers import AutoModelForImageTextToText, AutoProcessor
        device = best_device()
        with loading(name):
            self.processor = AutoProcessor.from_pretrained(name)
            self.model = AutoModelForImageTextToText.from_pretrained(name, use_safetensors=True)
        self.model.to(device, fast_dtype(device))

    @torch.no_grad()
    @device_turn()
    def __call__(self, pictures: list[Image.Image]) -> list[str]:
        question = [{"role": "user", "content": [{"type": "image"}, {"type": "text", "text": PROMPT}]}]
        inputs = self.processor(
            text=[f"{self.processor.apply_chat_template(question, add_generation_prompt=True)} {OPENING}"]
            * len(pictures),
            images=[[picture] for picture in pictures],
            do_image_splitting=False,
            return_tensors="pt",
        ).to(self.model.device, self.model.dtype)
        tokens = self.model.generate(**inputs, max_new_tokens=16, do_sample=False)
        texts = self.processor.batch_decode(tokens[:, inputs.input_ids.shape[1] :], skip_special_tokens=True)
        return [text.partition(".")[0].strip() or "a picture" for text in texts]
