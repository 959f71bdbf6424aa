"""How well each shot shows a text, by the library's encoder and by its second model if it has one."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import batched
from threading import Thread
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from skaldkit.errors import warn
from skaldkit.footage.calibration import calibration_of
from skaldkit.footage.features import Feature
from skaldkit.footage.rows import Rows, unit

if TYPE_CHECKING:
    from skaldkit.footage.encoder import Encoder

FOREIGN = 20  # log-likelihood by which another language leads; in short English texts it leads by less
BEST_FEW = 32
_NO_PICTURE = """But time is running out. Nobody knows why. It was not enough. That changed everything.
He has no choice. And that is only the beginning. She was right. What happens next. They never gave up.
Things are about to get worse. It does not matter any more. This is how it works. Costs went up last year."""


def encoder_of(name: str) -> Encoder:
    from skaldkit.footage.encoder import load_encoder  # which is slow to import

    return load_encoder(name)


def encoder_feature(name: str, frames: int = 5) -> Feature:
    """An encoder's embedding of each shot, for a library that was made with another."""

    def compute(shots: list[np.ndarray]) -> np.ndarray:
        rows = encoder_of(name).embed_images([frame for own in shots for frame in own])
        return unit(rows.reshape(len(shots), frames, -1).mean(axis=1))

    return Feature(name, compute, batched=True, frames=frames, stored_as="float16")


class Sight(NamedTuple):
    """A model, and every shot as it sees it."""

    name: str
    shots: Rows


@dataclass(frozen=True)
class Query:
    """A text's *fit* with a shot is the mean of its cosines by each model, standardised over the library.

    The lists have an item for each of `sights`.
    """

    text: str
    sights: Sequence[Sight]
    embeddings: Sequence[np.ndarray]
    phrased: Sequence[np.ndarray]  # the embeddings of the text in each model's phrasing
    weights: Sequence[float]
    means: Sequence[float]
    spread: float  # of the first model's cosines

    @cached_property
    def vectors(self) -> list[np.ndarray]:
        return [weight * embedding for weight, embedding in zip(self.weights, self.embeddings, strict=True)]

    @property
    def offset(self) -> float:
        return float(np.dot(self.weights, self.means))

    def fit(self, rows: np.ndarray | Sequence[int]) -> np.ndarray:
        own = (sight.shots[rows] @ vector for sight, vector in zip(self.sights, self.vectors, strict=True))
        return np.sum(list(own), axis=0) - self.offset

    def similarity(self, fit: np.ndarray) -> np.ndarray:
        """A fit as a cosine of the library's encoder. With no second model it is just that."""
        return self.means[0] + self.spread * fit

    def is_vague(self, evidence: float) -> bool:
        """Whether it describes no picture, so that what a model likes for its words means nothing."""
        if not (limit := calibration_of(self.sights[0].name).vague) or not self.weights[0]:
            return False
        likeness = np.sort(_vague_sentences(self.sights[0].name) @ self.embeddings[0])[-3:].mean()
        return bool(likeness > limit + 0.04 * np.clip(evidence, -1, 1))

    def evidence(self, rows: np.ndarray, among: int) -> float:
        """How far the best `rows` of `among` shots beat chance, as a fit. Below 0, nothing shows the text."""
        margins = []
        for sight, phrased, weight in zip(self.sights, self.phrased, self.weights, strict=True):
            if (chance := calibration_of(sight.name).by_chance) and len(rows):
                # One high score is often luck, and more so among many, so the next few count, within limits.
                best = np.sort(sight.shots[rows[:BEST_FEW]] @ phrased)[-np.clip(among // 12, 3, 20) :]
                by_chance = np.interp(np.log(among), np.log(list(chance)), list(chance.values()))
                margins.append(weight * (np.maximum(best, best[-1] - 0.05).mean() - by_chance))
        return float(sum(margins)) if margins else np.inf


@cache
def _vague_sentences(encoder: str) -> np.ndarray:
    return encoder_of(encoder).embed_texts([f"{text.strip()}." for text in _NO_PICTURE.split(".")[:-1]])


@cache
def _loading_languages() -> Thread:
    """It takes half a second, in which an encoder can load too."""
    from py3langid import rank

    (thread := Thread(target=rank, args=[""])).start()
    return thread


def queries_of(texts: Sequence[str], sights: Sequence[Sight], *, with_evidence: bool = True) -> list[Query]:
    aside = _loading_languages()
    embedded = [encoder_of(sight.name).embed_texts(texts) for sight in sights]
    aside.join()
    heeded = _understood(texts, sights)
    phrased, spreads, sampled = [], [], []
    for (name, shots), own in zip(sights, embedded, strict=True):
        calibration, embed = calibration_of(name), encoder_of(name).embed_texts
        rephrase = with_evidence and calibration.phrasing != "{}"
        phrased.append(embed(list(map(calibration.phrasing.format, texts))) if rephrase else own)
        spreads.append(calibration.spread_of(own, shots))
        sampled.append(own @ shots[:: 1 + len(shots) // 2048].T)
    cosines = np.array(sampled)  # [sights, texts, shots]
    weights = heeded / np.array(spreads)
    # Models agree only in part, so their sum spreads less than they do together. Scale it back to one of them.
    alone = (weights * cosines.std(axis=2)).sum(axis=0) / heeded.sum(axis=0)
    weights *= (alone + 1e-6) / ((weights[..., None] * cosines).sum(axis=0).std(axis=1) + 1e-6)
    means = cosines.mean(axis=2)
    return [
        Query(
            text,
            sights,
            [own[at] for own in embedded],
            [own[at] for own in phrased],
            weights[:, at].tolist(),
            means[:, at].tolist(),
            float(spreads[0][at]),
        )
        for at, text in enumerate(texts)
    ]


def fits_of(queries: Sequence[Query]) -> Iterator[np.ndarray]:
    """Each query's fit with every shot. A few at a time read a large library once, in little memory."""
    for some in batched(queries, 32, strict=False):
        vectors = map(np.stack, zip(*(query.vectors for query in some), strict=True))
        fits = sum(sight.shots.products(own) for own, sight in zip(vectors, some[0].sights, strict=True))
        yield from (fit - query.offset for fit, query in zip(np.asarray(fits), some, strict=True))


def _understood(texts: Sequence[str], sights: Sequence[Sight]) -> np.ndarray:
    """`[sights, texts]`: which models to heed. One that knows only English is left out of other languages."""
    from py3langid import rank

    def foreign(text: str) -> tuple[str, float]:
        ranked = rank(text[:5000])
        return ranked[0][0], ranked[0][1] - dict(ranked)["en"]

    english_only = np.array([calibration_of(sight.name).english_only for sight in sights])
    language, lead = foreign(" ".join(texts)) if english_only.any() else ("en", 0)
    if english_only.all() and lead > FOREIGN:
        warn(
            f"The text seems to be in the language {language!r}, but the text encoder understands English, so "
            'the pictures may not match. Add the footage with search_model="siglip2" (--search-model), which '
            "reads many languages, or put an English query before each sentence: [a crowd] Le vote a fini."
        )
    if english_only.all() or not english_only.any():
        return np.ones((len(sights), len(texts)))
    # The other model reads English too, so a little doubt is enough.
    return ~np.outer(
        english_only, [foreign(text)[1] > (0 if lead > FOREIGN else FOREIGN / 4) for text in texts]
    )
