import numpy as np
import pytest
import torch
from torchvision.models import AlexNet_Weights, alexnet

import skaldkit as sk
from skaldkit.cmve import Vision, perceptual, shot_metadata
from skaldkit.cmve.formulas import perceptual_similarity
from skaldkit.media.pictures import to_rgb
from skaldkit.media.video import Video


def picture(name, time_s):
    with Video(sk.sample.footage / name) as video:
        return to_rgb(video.frame_at(time_s), (320, 240))


def likeness(backbone):
    pictures = [picture("rabbit.mp4", 2), picture("rabbit.mp4", 2.2), picture("towers.mp4", 2)]
    looks = np.stack([perceptual.look_of(own, backbone) for own in pictures])
    return perceptual_similarity(looks, looks[0])


def test_objects_and_scene_labels_of_real_shots(examined):
    def seen(query):
        return shot_metadata(examined, examined.search(query, 1)).iloc[0]

    bicycle = seen("a bicycle leans against a wall")
    assert bicycle.objects["bicycle"] == 1
    assert bicycle.scenes["cycling"] >= 4
    assert seen("a rocket lifts off").scenes["spaceflight"] == 5


def test_a_vocabulary_of_ones_own(library, tmp_path):
    (tmp_path / "labels.txt").write_text("rockets\r\n\r\nparrots\r\n", "utf-16")
    shots = [library.search(query, 1).index[0] for query in ["a rocket lifts off", "a white cockatoo"]]
    found = shot_metadata(library, shots, Vision(scene_labels=tmp_path / "labels.txt"))
    assert found["scenes"].tolist() == [{"rockets": 5}, {"parrots": 5}]
    assert "spaceflight" in shot_metadata(library, shots)["scenes"].iloc[0]


def test_a_moment_later_looks_more_alike_than_another_film():
    same, later, other = likeness("resnet18")
    assert same == pytest.approx(1, abs=0.01)
    assert later > other + 0.15


def test_alexnet_runs_on_the_weights_in_torchvisions_cache(tmp_path, monkeypatch):
    """The weights here are random, so this checks the wiring and not the published network."""
    monkeypatch.setenv("TORCH_HOME", str(tmp_path))
    monkeypatch.setattr(perceptual, "_network", perceptual._network.__wrapped__)
    monkeypatch.setattr("torch.nn.Linear.__init__", lambda self, *_: torch.nn.Module.__init__(self))
    torch.manual_seed(0)
    (tmp_path / "hub/checkpoints").mkdir(parents=True)
    name = AlexNet_Weights.IMAGENET1K_V1.url.rpartition("/")[2]
    torch.save(alexnet().state_dict(), tmp_path / "hub/checkpoints" / name)
    same, later, other = likeness("alexnet")
    assert same == pytest.approx(1) and later > other
    sizes = [(64, 15), (192, 7), (384, 3), (256, 3), (256, 3)]
    assert len(perceptual.look_of(picture("rabbit.mp4", 0), "alexnet")) == sum(
        c * side**2 for c, side in sizes
    )
