import os
import shutil
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import open_clip
import pytest
import torch
from huggingface_hub import hf_hub_download, snapshot_download
from PIL import Image
from servers import serving
from videos import stills

from skaldkit.errors import ModelError
from skaldkit.footage.calibration import CLIP_HUB, DEFAULT_ENCODER, MEASURED
from skaldkit.footage.encoder import Encoder, load_encoder
from skaldkit.graphs import Graph
from skaldkit.media.pictures import to_rgb
from skaldkit.media.video import Video
from skaldkit.models import hub_file, loading


@pytest.fixture(scope="module")
def reference():
    model, _, preprocess = open_clip.create_model_and_transforms("ViT-B-32-quickgelu", pretrained="openai")
    return model.eval().requires_grad_(False), preprocess


def test_stored_frames_match_open_clips_own_preprocessing_in_fp32(sample_library, reference):
    model, preprocess = reference
    shots = sample_library.shots.query("kind == 'picture'").drop_duplicates("path")
    pictures = []
    for path, times_s in zip(shots["path"], sample_library.frame_times_s(shots.index), strict=True):
        with Video(path) as video:
            frame = video.frame_at(times_s[2])
            pictures.append(preprocess(Image.fromarray(to_rgb(frame, frame.size))))
    expected = model.encode_image(torch.stack(pictures), normalize=True).numpy()
    assert (sample_library.frame_embeddings(shots.index)[:, 2] * expected).sum(axis=1).min() > 0.99


@pytest.mark.parametrize("name", MEASURED)
def test_our_towers_equal_open_clips_and_lose_little_in_8_bits(name, monkeypatch):
    texts = [
        "a dog",
        "It’s 3 o'clock &amp; the cafÃ©_bar  is CLOSED!",
        "北京的夜晚 😀",
        "a dog",
        "word " * 200,
        "𠮷" * 19,
        "\U0001d160" * 8,
    ]
    pictures = [*stills().values(), np.zeros((9, 9, 3), np.uint8)]
    quick = load_encoder(name).embed_images(pictures)
    assert np.array_equal(load_encoder(name).embed_images(pictures[2:3]), quick[2:3]), (
        "whatever else is in the batch"
    )
    monkeypatch.setenv("SKALDKIT_PRECISION", "fp32")
    files = snapshot_download(MEASURED[name].hub, allow_patterns=["*.json", "open_clip_model.safetensors"])
    ours, theirs = Encoder(name), Encoder(f"local-dir:{files}")
    assert ours.embed_texts(texts) == pytest.approx(theirs.embed_texts(texts), abs=1e-4)
    expected = theirs.embed_images(pictures)
    assert ours.embed_images(pictures[:2]) == pytest.approx(expected[:2], abs=1e-4)
    cosines = (quick * expected).sum(axis=1)
    assert cosines.min() > 0.98 and 0.993 < cosines.mean() < 0.99999


def test_a_search_loads_no_pytorch_and_reports_to_nobody(sample_library):
    program = (
        "import os, sys, skaldkit as sk; print(sk.Library(sys.argv[1]).search('skyscrapers', 1).path.item());"
        "print({'torch', 'onnx'} & set(sys.modules), os.environ['ORT_DISABLE_TELEMETRY'])"
    )
    settings = {name: value for name, value in os.environ.items() if name != "ORT_DISABLE_TELEMETRY"}
    said = subprocess.check_output(
        [sys.executable, "-c", program, sample_library.path], env=settings, text=True
    )
    assert said.endswith("towers.mp4\nset() 1\n")


def test_a_timeout_that_stands_for_never_still_lets_the_hub_connect(tmp_path, monkeypatch):
    program = """
import sys, skaldkit
from huggingface_hub import constants, get_session
print(get_session().head(sys.argv[1], timeout=constants.HF_HUB_ETAG_TIMEOUT).status_code)
"""
    monkeypatch.setenv("HF_HUB_ETAG_TIMEOUT", str(10**9))
    with serving(tmp_path, monkeypatch) as address:
        assert subprocess.check_output([sys.executable, "-c", program, address], text=True) == "200\n"


def test_the_end_of_a_long_sentence_counts():
    filler = "and then as everyone had been saying for a while " * 9
    rocket, parrot, launch = load_encoder().embed_texts(
        [f"{filler} a rocket", f"{filler} a parrot", "a rocket"]
    )
    assert rocket @ launch > parrot @ launch + 0.01


def test_a_model_that_cannot_be_had_names_the_way_out(tmp_path):
    with pytest.raises(ModelError, match=r"Cannot load the model .*\nCheck its name"):
        Encoder(f"local-dir:{tmp_path}")
    with pytest.raises(ModelError, match=r"Cannot load the model .*\n.*HF_HOME"), loading("some/model"):
        hf_hub_download("some/model", "config.json", cache_dir=tmp_path, local_files_only=True)


@pytest.mark.gpu
def test_the_gpu_agrees_with_the_cpu(reference):
    model, preprocess = reference
    picture = np.random.default_rng(0).integers(0, 255, (224, 224, 3), np.uint8)
    expected = model.encode_image(preprocess(Image.fromarray(picture))[None], normalize=True)[0].numpy()
    assert torch.cuda.is_available()
    assert load_encoder().embed_images([picture])[0] @ expected > 0.99


def test_threads_that_embed_at_once_build_one_graph_and_get_their_own_pictures(monkeypatch):
    monkeypatch.setenv("SKALDKIT_DEVICE", "cpu")
    batches = np.random.default_rng(0).integers(0, 255, (3, 3, 224, 224, 3), np.uint8)
    expected = list(map(Encoder(DEFAULT_ENCODER).embed_images, batches))
    built, build, together = [], Graph.runner, threading.Barrier(3, timeout=60)

    def runner(*given):
        built.append(run := build(*given))
        return lambda batch: (together.wait(), run(batch))[1]

    monkeypatch.setattr(Graph, "runner", runner)
    with ThreadPoolExecutor(3) as threads:
        embedded = list(threads.map(Encoder(DEFAULT_ENCODER).embed_images, batches))
    assert len(built) == 1
    np.testing.assert_allclose(embedded, expected, atol=1e-6)


def test_clip_needs_only_its_weights(tmp_path):
    """As the cache of a machine with no network stands after 0.3.0."""
    weights = Path(hub_file(CLIP_HUB, "open_clip_model.safetensors"))
    shutil.copytree(weights.parents[2] / "refs", (model := tmp_path / weights.parents[2].name) / "refs")
    (snapshot := model / "snapshots" / weights.parent.name).mkdir(parents=True)
    (snapshot / weights.name).symlink_to(weights)
    program = "from skaldkit.footage.encoder import load_encoder; print(load_encoder().embed_texts(['a', 'b']).shape)"
    settings = os.environ | {"HF_HUB_CACHE": str(tmp_path), "HF_HUB_OFFLINE": "1"}
    assert subprocess.check_output([sys.executable, "-c", program], env=settings, text=True) == "(2, 512)\n"
