"""Opening a saved scorer."""

import math
from pathlib import Path
from typing import Any

import torch

from skaldkit.coherence.base import FORMAT_VERSION, Scorer
from skaldkit.coherence.lca import LCAScorer, LCAShape
from skaldkit.coherence.migration import HINGES_OF_VERSION_1, from_version_1
from skaldkit.coherence.recipe import DEFINED, Recipe, RecipeScorer, named_settings
from skaldkit.coherence.relational import COMPARED, RelationalScorer, RelationalShape
from skaldkit.coherence.tensorfile import read_tensors
from skaldkit.devices import best_device, device_turn
from skaldkit.errors import FileError, warn
from skaldkit.files import PathLike, as_path

DEFAULT_PATH = Path(__file__).parents[1] / "data" / "scorer.safetensors"
RUN_FILE = "scorer.safetensors"
KINDS = {"relational": (RelationalScorer, RelationalShape), "lca": (LCAScorer, LCAShape)}


@device_turn()
def load_scorer(path: PathLike | None = None, *, recipe: Recipe | None = None) -> Scorer:
    """The default scorer, or the one in a file or a training run's folder. No code in it is run.

    One that was trained by a `Recipe` needs that class to be defined in this program, or to be given `recipe`.
    """
    path = DEFAULT_PATH if path is None else as_path(path)
    file = path / RUN_FILE if path.is_dir() else path
    with read_tensors(file, "scorer", FORMAT_VERSION) as (about, weights):
        weights = from_version_1(weights) if about["version"] == 1 else weights
        scorer: Scorer
        if about["kind"] == RecipeScorer.kind:
            scorer = RecipeScorer(recipe or _recipe(file, about), about["dim"], str(about["encoder"]))
            if {name: own.shape for name, own in scorer.state_dict().items()} != {
                name: own.shape for name, own in weights.items()
            }:
                raise FileError(
                    f"The network of {about['recipe']} has changed since {file} was trained. Train it again."
                )
            scorer.load_state_dict(weights)
            if "answer" in about and not math.isclose(
                scorer.answer(), about["answer"], rel_tol=0.01, abs_tol=1e-3
            ):
                warn(
                    f"The network of {about['recipe']} has changed: it scores otherwise than when {file} was saved."
                )
        else:
            network, shape = KINDS[about["kind"]]
            # So that a header cannot ask for more memory than the file holds.
            with torch.device("meta"):
                scorer = network(shape(**about["shape"]), about["dim"], str(about["encoder"]))
            scorer.load_state_dict({name: value.float() for name, value in weights.items()}, assign=True)
        scorer.scale, scorer.trained_on = about["scale"], about["trained_on"]
        hinges = about.get("hinges", HINGES_OF_VERSION_1)
        scorer.hinges = [
            (range(len(COMPARED))[view], float(cosine), float(slope)) for view, cosine, slope in hinges
        ]
    # The relational scorer is so small that a GPU would only add waiting.
    return scorer.to(best_device() if isinstance(scorer, LCAScorer) else "cpu").requires_grad_(False).eval()


def _recipe(file: Path, about: dict[str, Any]) -> Recipe:
    if about["recipe"] not in DEFINED:
        raise FileError(
            f"{file} holds the weights of the recipe {about['recipe']!r}, and never its code. "
            "Define or import that class in Python, and load the file there."
        )
    kind: Any = DEFINED[about["recipe"]]
    recipe = kind(
        **{
            name: tuple(own)
            if isinstance(own, list) and isinstance(getattr(kind, name, None), tuple)
            else own
            for name, own in about["shape"].items()
        }
    )
    if named_settings(recipe) != about["named"]:
        raise FileError(
            f"{file} was trained with {about['named']}, which a file cannot hold. "
            "Pass load_scorer the recipe with those settings as recipe=."
        )
    return recipe
