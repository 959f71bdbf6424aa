"""Our versions of two trained baselines of the paper. They keep each idea, and not its size or its data."""

from dataclasses import dataclass
from functools import partial

import torch
import torch.nn.functional as F
from torch import Generator, Tensor, nn

from skaldkit.coherence.corpus import Corpus
from skaldkit.coherence.fitting import Fitting, seeded, seeding
from skaldkit.coherence.following import Following
from skaldkit.coherence.recipe import Recipe
from skaldkit.errors import OptionError, check_whole
from skaldkit.experiments.data.dataset import Dataset
from skaldkit.experiments.evaluation import outcomes, tuned
from skaldkit.experiments.methods import Method
from skaldkit.experiments.tasks import TEXTS, Tasks
from skaldkit.experiments.training import train

CLIP4CLIP, TRANSCRIPT_TO_VIDEO = "CLIP4Clip-style head (ours)", "Transcript-to-Video-style (ours)"
CLIP_SCALE = 100  # what CLIP multiplies its cosines by
HEAD_RATES = [1e-5, 1e-4, 1e-3]
TEXT_WEIGHTS = [0.125, 0.25, 0.5, 1, 2, 4, 16]


def learned_baselines(
    data: Dataset, validation: Tasks, *, steps: int = 200, seed: int = 0
) -> dict[str, Method]:
    """Both baselines, trained on the train split of `data` and tuned on caption tasks from other videos.

    held = data.holding_out(["validation"])
    learned_baselines(held, make_tasks(held, "caption"))
    """
    check_whole("steps", steps, 1, 10_000_000)
    data = data.split("train")
    if validation.kind not in TEXTS or not {TEXTS[validation.kind], "middle", "halves"} <= data.extras.keys():
        raise OptionError(
            "These baselines need frames and captions. Use msrvtt or a library, and caption tasks."
        )
    if data.shots.video.isin(validation.videos).any():
        raise OptionError(
            "The validation tasks are from videos that would be trained on. Use data.holding_out."
        )
    heads = [_trained_head(data, TEXTS[validation.kind], rate, steps, seed) for rate in HEAD_RATES]
    retrievers = [Method(bonuses=partial(_matches, head)) for head in heads]
    follower = train(NextShot(steps=steps, seed=seed), data).scorer
    return {
        CLIP4CLIP: max(retrievers, key=lambda method: outcomes(validation, method)["R@1"].mean()),
        TRANSCRIPT_TO_VIDEO: tuned(validation, follower, text_weight=TEXT_WEIGHTS),
    }


class SequenceHead(nn.Module):
    """After CLIP4Clip (Luo et al., 2021): a transformer over a shot's frames, added to them, and their mean."""

    def __init__(self, dim: int, frames: int, width: int = 128) -> None:
        super().__init__()
        self.entry, self.exit = nn.Linear(dim, width), nn.Linear(width, dim, bias=False)
        self.positions = nn.Parameter(0.02 * torch.randn(frames, width))
        self.layer = nn.TransformerEncoderLayer(width, 4, 2 * width, batch_first=True, norm_first=True)
        nn.init.zeros_(self.exit.weight)  # so it starts as plain mean pooling

    def forward(self, frames: Tensor) -> Tensor:  # [shots, frames, dim] -> [shots, dim]
        change = self.exit(self.layer(self.entry(frames) + self.positions))
        return F.normalize((frames + change).mean(dim=1), dim=1)


def _frames(data: Dataset) -> Tensor:
    """`[shots, 3, dim]`: the start, the middle and the end of each shot."""
    halves = data.extras["halves"]
    return torch.stack([halves[:, 0], data.extras["middle"], halves[:, 1]], dim=1).float()


def _retrieval_loss(head: nn.Module, frames: Tensor, texts: Tensor) -> Tensor:
    """Each shot must find its caption in the batch, and each caption its shots."""
    logits, same = CLIP_SCALE * head(frames) @ texts.T, torch.cdist(texts, texts) < 1e-2
    targets = same / same.sum(dim=1, keepdim=True)
    return (F.cross_entropy(logits, targets) + F.cross_entropy(logits.T, targets)) / 2


def _trained_head(data: Dataset, text: str, learning_rate: float, steps: int, seed: int) -> nn.Module:
    data = data.keeping(data.shots[text] != "")
    frames = _frames(data)
    with seeding(seed):
        head = SequenceHead(frames.shape[2], frames.shape[1])

    def batch(step: int) -> dict[str, Tensor]:
        rows = torch.randperm(len(data), generator=seeded(seed, step))[:128]
        return {"frames": frames[rows], "texts": data.extras[text][rows]}

    Fitting("", None, None).fit(
        "retrieval", Following(head, _retrieval_loss, learning_rate, seed), batch, steps
    )
    return head.requires_grad_(False)


def _matches(head: nn.Module, tasks: Tasks) -> list[Tensor]:
    shots = head(_frames(tasks.data))
    return [(shots[task.candidates] * tasks.texts(task)[:, None]).sum(dim=2) for task in tasks]


class Follower(nn.Module):
    """Reads the shots so far, and says where in a learned space the next should lie."""

    def __init__(self, dim: int, width: int) -> None:
        super().__init__()
        self.entry = nn.Sequential(nn.Dropout(0.3), nn.Linear(dim, width))
        self.memory = nn.LSTM(width, width, batch_first=True)

    def pairs(self, shots: Tensor) -> tuple[Tensor, Tensor]:
        """What was expected after each cut and what came, both `[batch, cuts, width]` unit rows."""
        seen = self.entry(shots)
        expected = seen[:, :-1] + self.memory(seen[:, :-1])[0]
        return F.normalize(expected, dim=2), F.normalize(seen[:, 1:], dim=2)

    def forward(self, shots: Tensor) -> Tensor:
        expected, came = self.pairs(shots)
        return 10 * (expected * came).sum(dim=2).mean(dim=1)


@dataclass(frozen=True)
class NextShot(Recipe):
    """After Transcript-to-Video (Xiong et al., 2022): tell a run's next shot from those of other runs."""

    width: int = 128
    learning_rate: float = 1e-3

    def network(self, dim: int) -> nn.Module:
        return Follower(dim, self.width)

    def batch(self, corpus: Corpus, generator: Generator) -> dict[str, Tensor]:
        runs = corpus.runs(self.batch_size, generator, 3, 3)
        return {"shots": corpus.embeddings[runs], "videos": corpus.videos[runs[:, 0]]}

    def loss(self, network: Follower, shots: Tensor, videos: Tensor) -> Tensor:  # type: ignore[override]
        expected, came = network.pairs(shots)
        logits = 10 * torch.einsum("acw,bcw->abc", expected, came)  # [runs, runs, cuts]
        own = torch.arange(len(shots), device=shots.device)
        same_video = (videos[:, None] == videos) & (own[:, None] != own)  # which is no negative
        logits = logits.masked_fill(same_video[..., None], -torch.inf)
        return F.cross_entropy(logits, own[:, None].expand(-1, logits.shape[2]))
