"""One way to run a Lightning module: seeded, logged to CSV, resumable, and stoppable from a callback."""

import hashlib
import logging
import signal
import threading
import time
import warnings
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from torch import Generator, Tensor
from torch.utils.data import DataLoader

from skaldkit.devices import best_device, device_turn
from skaldkit.errors import FileError, OptionError, needs_extra
from skaldkit.files import replacing, writing

with needs_extra("lab", "Training"):
    from lightning.pytorch import Callback, LightningModule, Trainer
    from lightning.pytorch.loggers import CSVLogger
    from lightning.pytorch.plugins.environments import LightningEnvironment
    from lightning.pytorch.plugins.io import TorchCheckpointIO
    from lightning.pytorch.utilities.warnings import PossibleUserWarning
    from lightning_utilities import apply_to_collection

CHECKPOINT_VERSION = 2
_global_generator = threading.RLock()


@dataclass(frozen=True)
class Progress:
    """What a progress callback is given after each step. The callback returns True to stop the run."""

    stage: str
    step: int
    steps: int
    losses: dict[str, float]


ProgressCallback = Callable[[Progress], object]
BatchMaker = Callable[[int], Any]


def seeded(*parts: object) -> Generator:
    """A random generator that depends on `parts` alone."""
    return Generator().manual_seed(int.from_bytes(hashlib.sha256(repr(parts).encode()).digest()[:7]))


@contextmanager
def seeding(seed: int) -> Iterator[None]:
    """For what draws from the global generators, as new layers and dropout do. The CPU's is left as it was."""
    with _global_generator, torch.random.fork_rng([]):
        torch.manual_seed(seed)
        yield


class Stage(LightningModule):
    """AdamW with a warm-up and a cosine decay, on the "loss" of whatever `losses` returns."""

    batches: BatchMaker  # of the step alone, so a resumed run sees what an unbroken one would have

    def __init__(self, learning_rate: float) -> None:
        super().__init__()
        self.learning_rate = learning_rate

    def losses(self, batch: Any) -> dict[str, Tensor]:
        raise NotImplementedError

    def train_dataloader(self) -> DataLoader[int]:
        steps: Any = range(self.trainer.max_steps)
        return DataLoader(steps, batch_size=None, generator=Generator())

    def on_before_batch_transfer(self, batch: Any, dataloader_idx: int) -> Any:
        """With several devices every process makes the same batch and keeps its own share of the rows."""
        mine = slice(self.global_rank, None, self.trainer.world_size)
        return apply_to_collection(self.batches(self.global_step), Tensor, lambda rows: rows[mine])

    def training_step(self, batch: Any) -> dict[str, Tensor]:
        losses = self.losses(batch)
        if not losses["loss"].isfinite():
            raise OptionError(f"Training diverged at step {self.global_step}. Lower learning_rate.")
        self.log_dict(losses, batch_size=1, sync_dist=True)
        return losses

    def configure_optimizers(self) -> Any:
        steps = self.trainer.max_steps
        warm_up = max(1, steps // 20)

        def rate(step: int) -> float:
            return min(1, (step + 1) / warm_up) * float(1 + torch.tensor(torch.pi * step / steps).cos()) / 2

        weights = [weight for weight in self.parameters() if weight.requires_grad]
        optimizer = torch.optim.AdamW(weights, self.learning_rate, fused=True)
        scheduler = torch.optim.lr_scheduler.LambdaLR(optimizer, rate)
        return {"optimizer": optimizer, "lr_scheduler": {"scheduler": scheduler, "interval": "step"}}


class Fitting(Callback):
    """Runs the stages of one training run, and keeps what they reported."""

    def __init__(
        self, identity: str, folder: Path | None, progress: ProgressCallback | None, devices: int = 1
    ) -> None:
        self.identity, self.folder, self.progress, self.devices = identity, folder, progress, devices
        self.history: list[dict[str, Any]] = []
        self.stopped, self.writes = False, True
        self.stage, self.every = "", 1

    def fit(self, stage: str, module: Stage, batches: BatchMaker, steps: int, *, every: int = 100) -> None:
        """Train on `batches(step)` up to `steps`, from the stage's checkpoint if there is one."""
        if self.stopped or not steps:
            return
        self.stage, self.every, module.batches = stage, every, batches
        self._resume_from = self.folder / f"{stage}.ckpt" if self.folder else None
        device = best_device()
        first = device.index or 0
        with _quiet(), writing(self.folder or stage), ExitStack() as self._turn:
            self._turn.enter_context(device_turn())
            trainer = Trainer(
                accelerator=device.type,
                devices=list(range(first, first + self.devices)) if device.type == "cuda" else self.devices,
                strategy="ddp" if self.devices > 1 else "auto",
                use_distributed_sampler=False,
                max_steps=steps,
                max_epochs=-1,
                gradient_clip_val=1.0,
                logger=CSVLogger(self.folder, name=stage) if self.folder else False,
                log_every_n_steps=1,
                callbacks=[self],
                # With this environment, a SLURM job is one machine too.
                plugins=[_Checkpoints(self.identity), LightningEnvironment()],
                enable_checkpointing=False,
                enable_progress_bar=False,
                enable_model_summary=False,
            )
            resume = self._resume_from if self._resume_from and self._resume_from.exists() else None
            on_interrupt = signal.getsignal(signal.SIGINT)
            try:
                trainer.fit(module.train(), ckpt_path=resume)
            except SystemExit:
                if not trainer.interrupted:
                    raise
                # Lightning turns Ctrl-C into an exit, and ignores any later one.
                signal.signal(signal.SIGINT, on_interrupt)
                raise KeyboardInterrupt from None
            self.writes = trainer.is_global_zero
            module.cpu().eval()

    def on_train_batch_end(self, trainer: Trainer, pl_module: LightningModule, *_: Any, **__: Any) -> None:
        losses = {name: float(value) for name, value in trainer.callback_metrics.items()}
        step, steps = trainer.global_step, trainer.max_steps
        self.history.append({"stage": self.stage, "step": step, **losses})
        if self.progress and trainer.is_global_zero:
            self.stopped = self.progress(Progress(self.stage, step, steps, losses)) is True
        self.stopped = trainer.should_stop = trainer.strategy.broadcast(self.stopped)
        if self._resume_from and (self.stopped or step == steps or step % self.every == 0):
            trainer.save_checkpoint(self._resume_from, weights_only=False)
        self._turn.close()  # between steps, a thread that waits for the GPU gets it
        time.sleep(0)
        self._turn.enter_context(device_turn())

    def state_dict(self) -> dict[str, Any]:
        return {"history": self.history}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        self.history = state_dict["history"]


class _Checkpoints(TorchCheckpointIO):
    """Checkpoints that load without running code, and only into the run that wrote them."""

    def __init__(self, identity: str) -> None:
        self.identity = identity

    def save_checkpoint(self, checkpoint: dict[str, Any], path: Any, storage_options: Any = None) -> None:
        with replacing(path) as draft, draft.open("wb") as file:
            torch.save(checkpoint | {"skaldkit": [CHECKPOINT_VERSION, self.identity]}, file)

    def load_checkpoint(self, path: Any, *_: Any, **__: Any) -> dict[str, Any]:
        try:
            checkpoint = torch.load(path, map_location="cpu", weights_only=True)
            version, identity = checkpoint["skaldkit"]
        except Exception as error:
            raise FileError(
                f"{path} is damaged, or holds more than weights and plain values. Remove it to start again."
            ) from error
        if version not in range(1, CHECKPOINT_VERSION + 1):
            raise FileError(f"{path} was written by a newer skaldkit. Upgrade to resume it.")
        if identity != self.identity:
            raise FileError(
                f"{path} is from a run with other settings or data, or other code of yours. Name another folder."
            )
        return checkpoint


@contextmanager
def _quiet() -> Iterator[None]:
    """Without Lightning's banners, and its advice on data loaders, which here only count steps."""
    loggers = [logging.getLogger(name) for name in ["lightning.pytorch", "lightning.fabric"]]
    levels = [logger.level for logger in loggers]
    for logger in loggers:
        logger.setLevel(logging.WARNING)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", PossibleUserWarning)
            warnings.filterwarnings("ignore", ".*LeafSpec")  # of a name that Lightning uses in torch
            yield
    finally:
        for logger, level in zip(loggers, levels, strict=True):
            logger.setLevel(level)
