"""The choice of device, with a simulated card, and one thread at a time on it."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor
from importlib import import_module
from itertools import pairwise

import numpy as np
import pytest
import torch
from torch.overrides import TorchFunctionMode
from videos import stills

from skaldkit import SkaldWarning, devices, experiments
from skaldkit.coherence import fitting
from skaldkit.data import CLIP
from skaldkit.errors import OptionError
from skaldkit.footage.encoder import Encoder


@pytest.fixture
def cards(monkeypatch):
    """Card 0 is too old for this PyTorch, and card 1 is not."""
    monkeypatch.setattr(torch.accelerator, "current_accelerator", lambda **_: torch.device("cuda"))
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 2)
    monkeypatch.setattr(torch.cuda, "get_arch_list", lambda: ["sm_75", "sm_90a", "sm_100", "compute_120"])
    monkeypatch.setattr(torch.cuda, "get_device_capability", lambda card: (8, 6) if card.index else (6, 1))
    yield
    devices._has_kernels.cache_clear()


def test_a_card_that_is_too_old_gets_the_cpu_and_one_line(cards):
    with pytest.warns(SkaldWarning, match="sm_61, so the CPU is used") as said:
        assert [devices.best_device().type for _ in range(2)] == ["cpu", "cpu"]
    assert len(said) == 1


def test_the_chosen_card_reaches_lightning(cards, monkeypatch):
    def trainer(**options):
        raise LookupError(options["accelerator"], options["devices"])

    monkeypatch.setenv("SKALDKIT_DEVICE", "cuda:1")
    monkeypatch.setattr(fitting, "Trainer", trainer)
    with pytest.raises(LookupError, match=r"'cuda', \[1\]"):
        experiments.train(experiments.LCAConfig.quick(labelled_runs=8), experiments.simulated(6, 12))


@pytest.mark.parametrize("name", ["gpu", "cuda:2", "mps"])
def test_a_device_that_is_not_there_is_named(cards, monkeypatch, name):
    monkeypatch.setenv("SKALDKIT_DEVICE", name)
    with pytest.raises(OptionError, match="no such device"):
        devices.best_device()


def test_on_a_gpu_the_encoder_computes_and_copies_back_within_one_turn(monkeypatch):
    import_module("skaldkit.footage.open_towers")  # which goes on seeing the real device
    encoder, owners = Encoder(CLIP), []
    monkeypatch.setattr(devices, "best_device", lambda: torch.device("cuda"))
    [seen] = encoder.embed_images([stills()["rocket"]])
    assert (encoder.embed_texts(["a rocket", "a dog"]) @ seen).argmax() == 0

    class Watch(TorchFunctionMode):
        def __torch_function__(self, function, types, args=(), kwargs=None):
            if function.__name__ in {"to", "cpu"}:
                owners.append((threading.get_ident(), function.__name__))
                time.sleep(0.01)
            return function(*args, **(kwargs or {}))

    def embed(number):
        with Watch():
            encoder.embed_images(np.full((1, 9, 9, 3), number, np.uint8))

    with ThreadPoolExecutor(4) as threads:
        list(threads.map(embed, range(4)))
    assert [name for _, name in owners].count("cpu") == 4
    assert all(one == other for (one, name), (other, _) in pairwise(owners) if name != "cpu")
