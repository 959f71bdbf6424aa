"""What CMVE knows of a clip. Each part is worked out once, when first needed, and kept in the Library."""

import hashlib
import json
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd

from skaldkit.cmve import faces, objects, perceptual
from skaldkit.cmve.catalogue import descriptions
from skaldkit.cmve.formulas import count_cosine, perceptual_similarity
from skaldkit.cmve.names import Names
from skaldkit.cmve.scenes import SCENE_LABELS, Vocabulary, count_scenes, read_vocabulary
from skaldkit.errors import check_choice
from skaldkit.files import PathLike
from skaldkit.footage.features import Feature
from skaldkit.footage.library import Library
from skaldkit.footage.selection import Shots, rows_of, shot_ids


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
    counts = library.values(
        _of_middle(library, "objects", objects.count_objects, objects.BOX, "json"),
        ids,
        progress=vision.progress,
    )
    look = partial(perceptual.look_of, backbone=vision.backbone)
    looks = library.feature(
        _of_middle(library, f"look.{vision.backbone}", look, objects.BOX, "float16"),
        ids,
        progress=vision.progress,
    )
    scenes = library.values(_scenes(library, vision.labels), ids, progress=False)
    recognised: list[dict[str, bool]] = [{} for _ in ids]
    if by_face and vision.gallery:
        recognised = people_by_face(library, rows, vision.gallery, names, progress=vision.progress)
    for source in np.unique(contents.source_of[rows]):
        shots = np.flatnonzero(contents.source_of[rows] == source)
        for name in map(names.one, catalogued.get(contents.sources[source], ())):
            # A catalogue speaks of a whole video. Narrow it to the face, or else to shots of a person.
            if not any(name in recognised[at] for at in shots):
                for at in [at for at in shots if "person" in counts[at]] or shots:
                    recognised[at][name] = True
    return Clips(rows, looks, counts, scenes, recognised)


def people_by_face(
    library: Library, rows: np.ndarray, gallery: faces.Gallery, names: Names, *, progress: bool = False
) -> list[dict[str, bool]]:
    """Who is recognised in each of some shots, without the cost of their other metadata."""
    # Descriptors are kept and names are not, so a gallery can change at no cost.
    feature = _of_middle(library, "faces", lambda picture: gallery.faces_in(picture).ravel(), faces.BOX)
    seen = library.values(feature, library.contents.shots.index[rows].tolist(), progress=progress)
    return [
        {names.one(name): distance < faces.SURE for name, distance in people.items()}
        for people in gallery.recognise([own.reshape(-1, faces.DESCRIPTOR) for own in seen])
    ]


def shot_metadata(library: Library, shots: Shots, vision: Vision | None = None) -> pd.DataFrame:
    """The objects, scene labels and people of some shots, by shot id."""
    vision, contents, catalogued = vision or Vision(), library.stocked(), descriptions(library)["people"]
    rows = rows_of(contents, shot_ids(contents, shots))
    table = pd.DataFrame(columns=["objects", "scenes", "people"], index=contents.shots.index[rows])
    if not len(rows):
        return table
    clips = examine(library, rows, vision, vision.names(catalogued), catalogued.to_dict())
    return table.assign(objects=clips.objects, scenes=clips.scenes, people=list(map(sorted, clips.people)))


def _of_middle(
    library: Library,
    name: str,
    compute: Callable[[np.ndarray], Any],
    box: tuple[int, int],
    stored_as: Any = "float32",
) -> Feature:
    sees = partial(library.pictures, count=1, box=box)
    return Feature(f"cmve.{name}", lambda frames: compute(frames[0]), sees=sees, stored_as=stored_as)


def _scenes(library: Library, labels: tuple[str, ...]) -> Feature:
    def compute(embeddings: list[np.ndarray]) -> list[dict[str, int]]:
        return count_scenes(np.stack(embeddings), labels, library.encoder)

    version = f"1.{hashlib.sha256(json.dumps(labels).encode()).hexdigest()}"
    options: Any = {"batched": True, "batch_size": 256, "stored_as": "json"}
    return Feature("cmve.scenes", compute, version, sees=library.frame_embeddings, **options)
