"""What CMVE knows of a clip. Each part is worked out once, when first needed, and kept in the Library."""

import hashlib
import json
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd
from tqdm.auto import tqdm

from skaldkit.cmve import faces, objects, perceptual
from skaldkit.cmve.catalogue import descriptions
from skaldkit.cmve.formulas import count_cosine, perceptual_similarity
from skaldkit.cmve.names import Names
from skaldkit.cmve.scenes import SCENE_LABELS, Vocabulary, count_scenes, read_vocabulary
from skaldkit.errors import check_choice
from skaldkit.files import PathLike
from skaldkit.footage.library import Library
from skaldkit.footage.selection import Shots, rows_of, shot_ids
from skaldkit.footage.takes import FRAMES_PER_SHOT
from skaldkit.media.pictures import to_rgb
from skaldkit.media.video import Frame, Video

_VERSION = "1"


class Vision:
    """The models that look at a clip.

    people: a gallery, people/Jane Doe/*.jpg. face_models: the folder of dlib's weights.
    scene_labels: a vocabulary in place of SCENE_LABELS, as a list or a text file with a label a line.
    backbone: the network behind perceptual similarity, "resnet18" or the paper's "alexnet".
    """

    def __init__(
        self,
        people: PathLike | None = None,
        face_models: PathLike | None = None,
        scene_labels: Vocabulary | None = None,
        backbone: str = "resnet18",
        progress: bool = True,
    ) -> None:
        check_choice("backbone", backbone, list(perceptual.LAYERS))
        self.gallery = None if people is None else faces.Gallery(people, face_models)
        self.labels = SCENE_LABELS if scene_labels is None else read_vocabulary(scene_labels)
        self.backbone, self.progress = backbone, progress

    def names(self, catalogued: Iterable[Iterable[str]]) -> Names:
        """Everybody in the gallery, or among the people of a catalogue's videos."""
        return Names({*(self.gallery.names if self.gallery else ())}.union(*catalogued))


@dataclass(frozen=True)
class Clips:
    """Some shots of a library. Everything runs in step with `rows`, their places in library.shots."""

    rows: np.ndarray
    looks: np.ndarray  # [clips, features]
    objects: list[dict[str, int]]
    scenes: list[dict[str, int]]
    people: list[dict[str, bool]]  # and whether it is surely they

    def scores(self, reference: int, entity: np.ndarray) -> np.ndarray:
        """[clips, 4]: the scores of every clip against one of them, in the order of SCORES."""
        looks = perceptual_similarity(self.looks, self.looks[reference])
        cosines = [count_cosine(counts, counts[reference]) for counts in self._counts]
        return np.stack([looks, *cosines, entity], axis=1)

    @cached_property
    def _counts(self) -> list[np.ndarray]:
        tables = (pd.DataFrame(counts, index=self.rows) for counts in (self.objects, self.scenes))
        return [table.fillna(0).to_numpy(float) for table in tables]


class _Feature(NamedTuple):
    name: str
    of_frame: Callable[[Frame], bytes]


def examine(
    library: Library,
    rows: np.ndarray,
    vision: Vision,
    names: Names,
    catalogued: Mapping[str, Sequence[str]],
    *,
    by_face: bool = True,
) -> Clips:
    """The metadata of some shots. `catalogued` has the people of each video, by its fingerprint."""
    contents = library.contents
    ids = contents.shots.index[rows].tolist()
    features = [_objects(), _look(vision.backbone)]
    gallery = vision.gallery if by_face else None
    found, looks, *seen = _kept(
        library, ids, features + ([_faces(gallery)] if gallery else []), vision.progress
    )
    counts = [json.loads(stored) for stored in found]
    recognised = _recognised(gallery, seen[0], names) if gallery else [{} for _ in ids]
    for source in np.unique(contents.source_of[rows]):
        shots = np.flatnonzero(contents.source_of[rows] == source)
        for name in map(names.one, catalogued.get(contents.sources[source], ())):
            # A catalogue speaks of a whole video. Narrow it to the face, or else to shots of a person.
            if not any(name in recognised[at] for at in shots):
                for at in [at for at in shots if "person" in counts[at]] or shots:
                    recognised[at][name] = True
    vectors = np.frombuffer(b"".join(looks), "<f2").reshape(len(ids), -1).astype(np.float32)
    return Clips(rows, vectors, counts, _scenes(library, ids, vision.labels), recognised)


def people_by_face(
    library: Library, rows: np.ndarray, gallery: faces.Gallery, names: Names
) -> list[dict[str, bool]]:
    """Who is recognised in each of some shots, without the cost of their other metadata."""
    [seen] = _kept(library, library.contents.shots.index[rows].tolist(), [_faces(gallery)], progress=False)
    return _recognised(gallery, seen, names)


def shot_metadata(library: Library, shots: Shots, vision: Vision | None = None) -> pd.DataFrame:
    """The objects, scene labels and people of some shots, by shot id."""
    vision, contents, catalogued = vision or Vision(), library.stocked(), descriptions(library)["people"]
    rows = rows_of(contents, shot_ids(contents, shots))
    table = pd.DataFrame(columns=["objects", "scenes", "people"], index=contents.shots.index[rows])
    if not len(rows):
        return table
    clips = examine(library, rows, vision, vision.names(catalogued), catalogued.to_dict())
    return table.assign(objects=clips.objects, scenes=clips.scenes, people=list(map(sorted, clips.people)))


def _objects() -> _Feature:
    return _Feature(
        "cmve.objects", lambda frame: json.dumps(objects.count_objects(to_rgb(frame, objects.BOX))).encode()
    )


def _look(backbone: str) -> _Feature:
    return _Feature(
        f"cmve.look.{backbone}",
        lambda frame: perceptual.look_of(to_rgb(frame, objects.BOX), backbone).astype("<f2").tobytes(),
    )


def _faces(gallery: faces.Gallery) -> _Feature:
    """Descriptors are kept and names are not, so a gallery can change at no cost."""
    return _Feature(
        "cmve.faces", lambda frame: gallery.faces_in(to_rgb(frame, faces.BOX)).astype("<f4").tobytes()
    )


def _recognised(gallery: faces.Gallery, stored: list[bytes], names: Names) -> list[dict[str, bool]]:
    descriptors = [np.frombuffer(own, "<f4").reshape(-1, faces.DESCRIPTOR) for own in stored]
    return [
        {names.one(name): distance < faces.SURE for name, distance in people.items()}
        for people in gallery.recognise(descriptors)
    ]


def _kept(library: Library, ids: list[str], features: list[_Feature], progress: bool) -> list[list[bytes]]:
    """Each feature of each shot's middle frame. Every shot is saved as it is finished."""
    stored = [library.features(feature.name, _VERSION, ids) for feature in features]
    missing = sorted({shot for shot in ids if not all(shot in values for values in stored)})
    if missing:
        middles_s = pd.Series(library.frame_times_s(missing)[:, FRAMES_PER_SHOT // 2], missing)
        with tqdm(desc="Looking at clips", total=len(missing), unit="clip", disable=not progress) as bar:
            for _, times_s in middles_s.groupby(library.contents.shots["source"]):
                source = library.source(times_s.index[0])
                source.check()
                with Video(source.path) as video:
                    for shot, time_s in times_s.items():
                        frame = video.frame_at(time_s)
                        for feature, values in zip(features, stored, strict=True):
                            if shot not in values:
                                values[shot] = feature.of_frame(frame)
                                library.put_features(feature.name, _VERSION, {shot: values[shot]})
                        bar.update()
    return [[values[shot] for shot in ids] for values in stored]


def _scenes(library: Library, ids: list[str], labels: tuple[str, ...]) -> list[dict[str, int]]:
    version = f"{_VERSION}.{hashlib.sha256(json.dumps(labels).encode()).hexdigest()}"
    stored = library.features("cmve.scenes", version, ids)
    if missing := [shot for shot in ids if shot not in stored]:
        counts = count_scenes(library.frame_embeddings(missing), labels, library.encoder)
        fresh = {shot: json.dumps(own).encode() for shot, own in zip(missing, counts, strict=True)}
        library.put_features("cmve.scenes", version, fresh)
        stored |= fresh
    return [json.loads(stored[shot]) for shot in ids]
