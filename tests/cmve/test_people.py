"""Two portraits that packages ship, under placeholder labels."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import skimage.data
from matplotlib.cbook import get_sample_data
from PIL import Image, ImageEnhance, ImageOps
from videos import write_video

import skaldkit as sk
from skaldkit.cmve import Vision, shot_metadata

PORTRAITS = {
    "Jane Doe": Image.fromarray(skimage.data.astronaut()).crop((80, 0, 380, 300)),
    "Mary Roe": Image.open(get_sample_data("grace_hopper.jpg", asfileobj=False)),
}


def filmed(name, seconds=3):
    """Not the gallery's pixels: mirrored, darker, smaller and turning."""
    picture = ImageOps.pad(ImageEnhance.Brightness(ImageOps.mirror(PORTRAITS[name])).enhance(0.8), (384, 288))
    return [np.asarray(picture.rotate(at / 4)) for at in range(10 * seconds)]


def gallery(folder, names):
    for name in names:
        (folder / name).mkdir(parents=True)
        PORTRAITS[name].save(folder / name / "1.JPG")
    return folder


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("people")


@pytest.fixture(scope="module")
def faces(folder, face_models):
    return {"people": gallery(folder / "people", PORTRAITS), "face_models": face_models, "progress": False}


@pytest.fixture(scope="module")
def peopled(examined, folder):
    library = sk.Library(shutil.copytree(examined.path, folder / "library"))
    videos = [write_video(folder / f"{name[:4]}.mp4", filmed(name), rate=10) for name in PORTRAITS]
    library.add(videos, progress=False)
    return library


def openings(edit):
    return [Path(path).stem for path in edit.clips.drop_duplicates("sentence")["path"]]


@pytest.mark.parametrize("method", ["cmve", "skald"])
def test_a_sentence_opens_on_the_face_that_it_names(peopled, faces, method):
    script = "Ms Roe watches a rocket lift off. A white cockatoo looks at Doe."
    edit = sk.assemble(peopled, script, method=method, style="news", **faces)
    assert openings(edit) == ["Mary", "Jane"]
    assert edit.clips.drop_duplicates("sentence")["entity"].tolist() == pytest.approx([0.60, 0.06])
    assert not edit.clips["weak_match"].any()
    nobody = sk.assemble(peopled, script, method=method, style="news", progress=False)
    assert openings(nobody) == ["launch", "cockatoo"]


def test_the_subject_comes_before_the_object_unless_the_style_says_otherwise(peopled, faces):
    script = "Mary Roe meets Jane Doe."
    assert openings(sk.assemble(peopled, script, method="cmve", **faces)) == ["Mary"]
    style = sk.Style(e_w=(0.1, 0.9, 0, 0, 0, 0))
    assert openings(sk.assemble(peopled, script, method="cmve", style=style, **faces)) == ["Jane"]


def test_a_stranger_stays_unnamed(peopled, folder, face_models, tmp_path):
    vision = Vision(gallery(tmp_path, ["Jane Doe"]), face_models, progress=False)
    shots = peopled.select(folder=folder)
    assert shot_metadata(peopled, shots, vision)["people"].tolist() == [["Jane Doe"], []]
    assert [len(own) // 512 for own in peopled.features("cmve.faces", "1", shots.index).values()] == [1, 1]


def test_a_sure_face_comes_before_one_that_only_just_matches(peopled, faces, folder, tmp_path):
    library = sk.Library(shutil.copytree(peopled.path, tmp_path / "library"))
    jane, rocket = library.select(folder=folder / "Jane.mp4"), library.search("a rocket lifts off", 1)
    gallery = Vision(faces["people"], faces["face_models"]).gallery
    [portrait] = gallery.faces_in(np.asarray(PORTRAITS["Jane Doe"].resize((768, 768))))
    look_alike = portrait + np.float32(0.5) * np.eye(128, dtype=np.float32)[0]
    library.put_features("cmve.faces", "1", {rocket.index[0]: look_alike.tobytes()})
    assert shot_metadata(library, rocket, Vision(**faces))["people"].tolist() == [["Jane Doe"]]
    edit = sk.assemble(library, "Jane Doe watches a rocket.", method="cmve", **faces)
    assert edit.clips["shot_id"][0] == jane.index[0]


def test_people_from_a_catalogue_need_no_face_model(library):
    sk.describe(library, pd.DataFrame({"file": ["street"], "description": [""], "people": ["Jane Doe"]}))
    edit = sk.assemble(library, "Doe watches a rocket lift off.", method="cmve")
    assert openings(edit) == ["street"]
    assert "person" in shot_metadata(library, edit.clips[:1])["objects"].iloc[0]
    with pytest.warns(sk.SkaldWarning, match="No clip shows Jane Doe"):
        edit = sk.assemble(
            library, "Doe watches a rocket.", method="cmve", folder=sk.sample.footage / "launch.mp4"
        )
    assert edit.clips["weak_match"].all()


def test_a_reference_teaches_whom_to_show(folder, faces):
    video = write_video(folder / "reference.mp4", filmed("Jane Doe", 2) + filmed("Mary Roe", 2), rate=10)
    srt = folder / "reference.srt"
    srt.write_text(
        "1\n00:00:00,000 --> 00:00:01,900\nWe meet Jane Doe.\n\n"
        "2\n00:00:02,000 --> 00:00:04,000\nThen we meet Mary Roe, who has waited a long time for her turn.\n"
    )
    assert sk.learn_style(video, srt, **faces).e_w == pytest.approx(np.exp([0, 1, 0, 0, 0, 0]) / (np.e + 5))


def test_faults_of_a_gallery_are_named(face_models, tmp_path):
    with pytest.raises(sk.SkaldError, match="holds no portraits"):
        Vision(tmp_path, face_models)
    gallery(tmp_path, ["Jane Doe"])
    with pytest.raises(sk.SkaldError, match="dlib-models"):
        Vision(tmp_path, tmp_path)
    (tmp_path / "Jane Doe/2.jpg").write_text("no picture")
    Image.new("RGB", (64, 64)).save(tmp_path / "Jane Doe/3.png")
    with pytest.warns(sk.SkaldWarning) as caught:
        Vision(tmp_path, face_models).gallery.recognise([])
    unread, empty = (str(warning.message) for warning in caught)
    assert "2.jpg cannot be read" in unread and "No face was found" in empty
