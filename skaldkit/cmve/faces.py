"""Who is in a picture, going by the user's own gallery of portraits."""

import os
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, ImageOps

from skaldkit.errors import FileError, ModelError, needs_extra, warn
from skaldkit.files import PathLike
from skaldkit.media.source import Stamp, stamp_of

BOX = (1024, 768)  # faces are found from about 70 pixels across
# Distances between descriptors. dlib's usual 0.6 names too many strangers among a library's small faces.
SAME_PERSON, SURE = 0.55, 0.45
DESCRIPTOR = 128
WEIGHTS = ("shape_predictor_5_face_landmarks.dat", "dlib_face_recognition_resnet_model_v1.dat")
_PICTURES = {".jpg", ".jpeg", ".png", ".webp", ".bmp", ".tif", ".tiff"}


class Gallery:
    """A folder that has a folder of portraits for each person: people/Jane Doe/*.jpg."""

    def __init__(self, folder: PathLike, models: PathLike | None = None) -> None:
        folder = Path(folder).expanduser()
        self._portraits = [
            path
            for path in sorted(folder.glob("*/*"))
            if path.suffix.lower() in _PICTURES and not path.name.startswith(".")
        ]
        if not self._portraits:
            raise FileError(
                f"{folder} holds no portraits. Give each person a folder of JPEG or PNG files, "
                f"as in {folder / 'Jane Doe' / '1.jpg'}."
            )
        self.names = sorted({path.parent.name for path in self._portraits})
        self._models = _weights_folder(models)

    def faces_in(self, picture: np.ndarray) -> np.ndarray:
        """float32 [faces, 128] for an RGB picture, the largest face first."""
        return _descriptors(picture, self._models)

    def recognise(self, faces_by_shot: list[np.ndarray]) -> list[dict[str, float]]:
        """Whom each shot's faces match, and at what distance. A face that matches nobody stays unnamed."""
        known = [
            (path.parent.name, face)
            for path in self._portraits
            for face in _portrait(path, stamp_of(path), self._models)
        ]
        if not known:
            return [{} for _ in faces_by_shot]
        descriptors = np.stack([face for _, face in known])
        people = []
        for faces in faces_by_shot:
            distances = np.linalg.norm(faces[:, None] - descriptors, axis=-1)  # [faces, portraits]
            matches = sorted((own for own in distances if own.min() < SAME_PERSON), key=min, reverse=True)
            people.append({known[own.argmin()][0]: float(own.min()) for own in matches})
        return people


def _weights_folder(given: PathLike | None) -> Path:
    folder = given or os.environ.get("SKALDKIT_FACE_MODELS")
    if not folder or not all(Path(folder, name).expanduser().is_file() for name in WEIGHTS):
        raise ModelError(
            f"Recognising faces needs dlib's {' and '.join(WEIGHTS)}"
            f"{f', which are not both in {folder}' if folder else ''}. Unpack them from "
            "github.com/davisking/dlib-models into a folder, and name it as face_models= (--face-models) "
            "or in SKALDKIT_FACE_MODELS."
        )
    return Path(folder).expanduser()


@lru_cache(maxsize=10_000)
def _portrait(path: Path, stamp: Stamp | None, models: Path) -> np.ndarray:
    """The largest face of a portrait, or none."""
    try:
        with Image.open(path) as image:
            picture = np.asarray(ImageOps.contain(ImageOps.exif_transpose(image).convert("RGB"), BOX))
    except (OSError, Image.DecompressionBombError) as error:
        warn(f"The portrait {path} cannot be read, and is left out: {error}.")
        return np.zeros((0, DESCRIPTOR), np.float32)
    faces = _descriptors(picture, models)
    if not len(faces):
        warn(f"No face was found in {path}. Use a portrait from the front.")
    return faces[:1]


def _descriptors(picture: np.ndarray, models: Path) -> np.ndarray:
    find, align, describe = _networks(models)
    picture = np.array(picture, order="C")
    boxes = sorted(find(picture), key=lambda box: -box.area())
    faces = [describe.compute_face_descriptor(picture, align(picture, box)) for box in boxes]
    return np.array(faces, np.float32).reshape(-1, DESCRIPTOR)


@cache
def _networks(folder: Path) -> tuple[Any, Any, Any]:
    with needs_extra("faces", "Recognising faces"):
        import dlib
    landmarks, recogniser = (str(folder / name) for name in WEIGHTS)
    try:
        return (
            dlib.get_frontal_face_detector(),
            dlib.shape_predictor(landmarks),
            dlib.face_recognition_model_v1(recogniser),
        )
    except RuntimeError as error:
        raise ModelError(
            f"The face models in {folder} are damaged. Download and unpack them again."
        ) from error
