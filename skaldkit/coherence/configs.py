"""Everything that decides a training run, as plain values."""

from annotationlib import get_annotations
from dataclasses import dataclass, fields, replace
from numbers import Real
from typing import Any, Self

from skaldkit.coherence.lca import LCAShape
from skaldkit.coherence.negatives import check_negative
from skaldkit.coherence.relational import RelationalShape
from skaldkit.errors import OptionError, check_choice, check_range, check_whole


@dataclass(frozen=True)
class Config:
    """What every recipe has."""

    seed: int = 0
    labelled_runs: int = 5120  # pseudo-labelled sequences for the regression stage
    regression_steps: int = 300

    def __post_init__(self) -> None:
        if "__dataclass_fields__" not in vars(type(self)) and get_annotations(type(self)):
            raise OptionError(f"{type(self).__name__} has settings. Put @dataclass(frozen=True) above it.")
        for each in fields(self):
            if vars(type(self)).get(each.name, each.default) is not each.default:
                raise OptionError(
                    f"{type(self).__name__} sets {each.name} in vain. Give it a type, in a frozen dataclass."
                )
        check_whole("seed", self.seed, 0, 2**32)
        check_whole("labelled_runs", self.labelled_runs, 8, 1_000_000)
        check_whole("regression_steps", self.regression_steps, 1, 1_000_000)

    def but(self, **changes: Any) -> Self:
        """A copy with these settings changed."""
        for name, value in changes.items():
            check_choice("The setting", name, [field.name for field in fields(self)])
            if isinstance(getattr(self, name), Real) and not isinstance(value, Real):
                raise OptionError(f"{name} is {value!r}, but must be a number.")
        return replace(self, **changes)

    def part(self, kind: type) -> Any:
        """The settings that make up the dataclass `kind`."""
        return kind(**{field.name: getattr(self, field.name) for field in fields(kind)})


@dataclass(frozen=True)
class LCAConfig(LCAShape, Config):
    """The paper's recipe. The defaults are the paper's, where it states them."""

    epochs: int = 80
    steps_per_epoch: int = 20  # the paper's 2,565 videos, in batches
    batch_size: int = 128
    learning_rate: float = 1e-3
    temperature: float = 0.1
    replacement: float = 0.4  # the share of a negative's shots that are replaced
    negative: Any = "unrelated"  # or "random", "stock", "own", or a function
    negatives: int = 1  # for each sequence
    decorrelation: float = 0.5
    scheme: str = "two-stage"  # or "end-to-end"
    regression_weight: float = 1.0  # of the MSE, end to end
    noise: float = 0.25  # stands in for pixel changes where there are no pictures; a cosine of 0.97

    def __post_init__(self) -> None:
        LCAShape.__post_init__(self)
        Config.__post_init__(self)
        for name, highest in {"steps_per_epoch": 1_000_000, "negatives": 256}.items():
            check_whole(name, getattr(self, name), 1, highest)
        check_whole("epochs", self.epochs, 0, 100_000)  # 0 fits only the scale, of a scorer to start from
        check_whole("batch_size", self.batch_size, 2, 16_384)
        for name in ["learning_rate", "temperature", "replacement"]:
            check_range(name, getattr(self, name), 1e-9, 1)
        for name in ["decorrelation", "regression_weight", "noise"]:
            check_range(name, getattr(self, name), 0, 1000)
        check_negative(self.negative)
        check_choice("scheme", self.scheme, ["two-stage", "end-to-end"])
        if self.reach < 12:
            raise OptionError(f"reach is {self.reach}, but training runs have up to 12 shots. Raise it.")

    @classmethod
    def quick(cls, **changes: Any) -> LCAConfig:
        """A small encoder that trains in about 15 s on one core."""
        small = {"layers": 2, "heads": 4, "width": 64, "feed_forward": 128, "output": 64}
        return cls().but(**small | {"epochs": 15, "batch_size": 64, "labelled_runs": 2048} | changes)


@dataclass(frozen=True)
class RelationalConfig(RelationalShape, Config):
    """The default scorer's recipe."""

    steps: int = 1600
    batch_size: int = 32  # runs among stock decoys; half as many again among own decoys
    learning_rate: float = 7e-3
    libraries: int = 12  # parts of the corpus that are adapted to, each as if it were a user's footage
    library_size: int = 12_000  # shots in the largest of them
    mined_rivals: int = 12  # wrong sequences found by search, beside 12 random ones
    margin: float = 0.5  # by which the truth must win, for each wrong shot
    stock_weight: float = 1.0
    own_weight: float = 0.3
    copy_weight: float = 1.0
    order_weight: float = 1.0
    cut_weight: float = 1.0
    length_weight: float = 0.3
    labelled_runs: int = 2048

    def __post_init__(self) -> None:
        RelationalShape.__post_init__(self)
        Config.__post_init__(self)
        check_whole("steps", self.steps, 1, 10_000_000)
        check_whole("batch_size", self.batch_size, 2, 4096)
        check_whole("libraries", self.libraries, 1, 256)
        check_whole("library_size", self.library_size, 8, 1_000_000)
        check_whole("mined_rivals", self.mined_rivals, 0, 256)
        check_range("learning_rate", self.learning_rate, 1e-9, 1)
        for name in ["margin", *(field.name for field in fields(self) if field.name.endswith("_weight"))]:
            check_range(name, getattr(self, name), 0, 1000)

    @classmethod
    def quick(cls, **changes: Any) -> RelationalConfig:
        """The same network on fewer runs, trained in about 15 s on one core."""
        small = {"steps": 150, "batch_size": 16, "libraries": 2, "library_size": 5000, "learning_rate": 0.015}
        return cls().but(**small | {"labelled_runs": 256, "regression_steps": 150} | changes)
