import os
import shutil
import sqlite3
from datetime import datetime

import av
import numpy as np
import pandas as pd
import pytest
from PIL import Image
from videos import card, drifting, read_frames, stills, write_video

import skaldkit as sk
from skaldkit.errors import FootageError, LibraryError, OptionError
from skaldkit.footage import indexing


def clip(path, name, count=8):
    path.parent.mkdir(parents=True, exist_ok=True)
    return write_video(path, drifting(name, count), rate=4)


@pytest.fixture
def library(tmp_path):
    clip(tmp_path / "project/footage/monday/rocket.mp4", "rocket")
    clip(tmp_path / "project/footage/tuesday/towers.MOV", "towers")
    library = sk.Library(tmp_path / "project/trip.library")
    library.add(tmp_path / "project/footage", progress=False)
    return library


@pytest.fixture
def footage(library):
    return library.path.parent / "footage"


@pytest.fixture
def no_indexing(library, monkeypatch):
    monkeypatch.setattr(indexing, "index_file", lambda path, *_: pytest.fail(f"{path} was indexed again"))


def names(shots):
    return [os.path.basename(path) for path in shots["path"]]  # noqa: PTH119


@pytest.mark.parametrize(
    ("text", "name"),
    [("a rocket launch", "launch"), ("a white parrot", "cockatoo"), ("skyscrapers at night", "towers")],
)
def test_search_finds_what_the_footage_shows(sample_library, text, name):
    found = sample_library.search(text, k=3)
    assert names(found)[0] == f"{name}.mp4"
    assert found["similarity"].is_monotonic_decreasing
    pd.testing.assert_frame_equal(found.drop(columns="similarity"), sample_library.shots.loc[found.index])
    assert found._repr_html_().count("<img") == 3


def test_embeddings_are_unit_rows_in_the_order_of_the_shots(sample_library):
    embeddings, means = (
        sample_library.embeddings,
        sample_library.frame_embeddings(sample_library.shots.index).mean(1),
    )
    assert embeddings.dtype == np.float32
    assert embeddings == pytest.approx(means / np.linalg.norm(means, axis=1, keepdims=True), abs=1e-3)


def test_a_proxy_shows_its_shot(sample_library):
    shot = sample_library.search("a bicycle against a wall", k=1).iloc[0]
    frames, source = sample_library.frames(shot.name, 3), read_frames(shot["path"], (480, 204))
    assert np.abs(frames[1] - source[round(12.5 * (shot["start_s"] + shot["end_s"]))].astype(int)).mean() < 6
    assert len(read_frames(sample_library.proxy(shot.name))) == round(25 * (shot["end_s"] - shot["start_s"]))


def test_black_frames_and_title_cards_are_known_for_what_they_are(tmp_path):
    frames = [*drifting("rocket", 40), *[np.zeros((180, 320, 3), np.uint8)] * 40, *[card("Rocket Day")] * 40]
    library = sk.Library(tmp_path / "library")
    library.add(write_video(tmp_path / "film.mp4", [*frames, *drifting("towers", 40)]), progress=False)
    assert library.shots["kind"].tolist() == ["picture", "black", "title", "picture"]


def test_a_rotated_file_is_embedded_upright(library, footage):
    turned = [np.rot90(frame, -1) for frame in drifting("rocket", 8)]
    write_video(footage / "z.mp4", turned, rate=4, prepare=lambda _, stream: stream.set_display_rotation(90))
    library.add(footage, progress=False)
    assert library.embeddings[0] @ library.embeddings[2] > 0.98


def test_a_second_run_touches_nothing(library, footage, no_indexing, monkeypatch):
    monkeypatch.setattr(indexing, "fingerprint", lambda path: pytest.fail(f"{path} was read again"))
    report = sk.Library(library.path).add(footage)
    assert (report.added, len(report.unchanged), report.skipped) == ([], 2, {})


def test_what_cannot_be_read_is_skipped_with_a_reason_and_what_is_no_video_is_ignored(library, footage):
    (footage / "empty.mp4").touch()
    (footage / "half.mp4").write_bytes((footage / "monday/rocket.mp4").read_bytes()[:3000])
    (footage / "link.mp4").symlink_to(footage / "nowhere.mp4")
    for ignored in ("._rocket.mp4", "C0001M01.XML", "GOPR0001.LRV", "GOPR0001.THM"):
        (footage / ignored).write_bytes(b"sidecar")
    (footage / "monday/loop").symlink_to(footage)
    (footage / "monday/up").symlink_to(footage.parent)
    clip(footage.parent / "private.mp4", "rabbit")

    def as_cover(_, stream):
        stream.disposition = av.stream.Disposition.attached_pic

    write_video(
        footage / "song.mp4", [stills()["rabbit"]], codec="mjpeg", pix_fmt="yuvj420p", prepare=as_cover
    )
    good = clip(footage / 'l\'été: "1".Mp4', "stream")
    report = library.add(footage, progress=False)
    assert report.added == [good]
    assert {path.name for path in report.skipped} == {"empty.mp4", "half.mp4", "link.mp4", "song.mp4"}
    assert all(path.name in reason for path, reason in report.skipped.items())
    assert "no video track" in report.skipped[footage / "song.mp4"]


def test_moved_and_copied_files_keep_their_shots(library, footage, no_indexing):
    before = library.shots
    (footage / "monday/rocket.mp4").rename(footage / "monday/launch.mp4")
    shutil.copy(footage / "tuesday/towers.MOV", footage / "copy.mov")
    report = library.add(footage, progress=False)
    assert ([path.name for path in report.recognised], report.missing) == (["copy.mov", "launch.mp4"], [])
    assert library.shots.index.tolist() == before.index.tolist()
    assert names(library.shots) == ["launch.mp4", "towers.MOV"]


def test_copies_that_arrive_together_are_embedded_once(tmp_path):
    shutil.copy(clip(tmp_path / "footage/a.mp4", "rocket"), tmp_path / "footage/b.mp4")
    library = sk.Library(tmp_path / "library")
    report = library.add(tmp_path / "footage", progress=False)
    assert ([path.name for path in report.added], len(report.recognised), len(library)) == (["a.mp4"], 1, 1)


@pytest.mark.parametrize("what", ["project", "project/trip.library"])
def test_a_library_works_after_a_move_with_or_without_its_footage(library, tmp_path, no_indexing, what):
    (tmp_path / "elsewhere").mkdir()
    shutil.move(tmp_path / what, tmp_path / "elsewhere")
    moved = sk.Library(next((tmp_path / "elsewhere").rglob("trip.library")))
    assert moved.missing == []
    assert all(map(os.path.isfile, moved.shots["path"]))
    assert moved.add(next(tmp_path.rglob("footage")), progress=False).recognised == []
    assert len(moved) == 2


@pytest.mark.parametrize("moved", [False, True])
def test_changed_footage_is_indexed_again(library, footage, tmp_path, moved):
    if moved:
        library = sk.Library(shutil.move(library.path, tmp_path))
    before = library.shots.index
    path = clip(footage / "monday/rocket.mp4", "cockatoo")
    assert library.add(footage, progress=False).added == [path]
    assert [shot in before for shot in library.shots.index] == [False, True]
    assert library.search("a white parrot", k=1)["similarity"].item() > 0.27


def test_missing_footage_is_reported_left_out_and_remembered(library, footage, no_indexing, tmp_path):
    (footage / "monday").rename(tmp_path / "unplugged")
    assert library.add(footage).missing == [footage / "monday/rocket.mp4"]
    assert names(sk.assemble(library, "A rocket.").clips) == ["towers.MOV"]
    (tmp_path / "unplugged").rename(footage / "monday")
    assert names(sk.assemble(library, "A rocket.").clips) == ["rocket.mp4"]


def test_removing_forgets_shots_and_features_and_deletes_no_footage(library, footage):
    rocket, towers = library.shots.index
    library.put_features("notes", "1", {rocket: b"up", towers: b"tall"})
    assert library.remove(footage / "monday") == [footage / "monday/rocket.mp4"]
    assert (library.shots.index.tolist(), library.features("notes", "1")) == ([towers], {towers: b"tall"})
    assert library.features("notes", "2", [towers]) == {}
    assert (footage / "monday/rocket.mp4").exists()
    with pytest.raises(LibraryError, match="no footage from"):
        library.remove(footage / "tue")


def test_search_can_be_confined(library, footage):
    def dated(container, _):
        container.metadata["creation_time"] = "2020-03-01T12:00:00Z"

    write_video(footage / "camera.mp4", drifting("rabbit", 8), rate=4, prepare=dated)
    os.utime(clip(footage / "undated.avi", "stream"), (datetime(2021, 6, 5, 23, 30).timestamp(),) * 2)
    library.add(footage, progress=False)
    shots = library.shots
    assert names(library.search("a rocket", folder=footage / "tuesday")) == ["towers.MOV"]
    assert names(library.search("a rocket", until="2020-12-31")) == ["camera.mp4"]
    assert names(library.search("a rocket", since="2021/6/5", until="2021-06-05")) == ["undated.avi"]
    for within in (
        shots[:1],
        shots.index[:1],
        shots["path"].str.endswith("camera.mp4"),
        [True, False, False, False],
    ):
        assert names(library.search("a rocket", within=within)) == ["camera.mp4"]
    with pytest.raises(OptionError, match="year first"):
        library.search("a rocket", since="01/02/2021")


def test_a_reader_sees_what_another_writes(library, footage):
    reader = sk.Library(library.path)
    assert len(reader.embeddings) == 2
    library.add(clip(footage / "new.mp4", "rabbit"), progress=False)
    assert len(reader.embeddings) == len(reader.shots) == 3


def test_what_is_not_this_kind_of_library_is_refused_untouched(library, footage, tmp_path):
    for name in ("newer", "garbage"):
        shutil.copytree(library.path, tmp_path / name)
    with sqlite3.connect(tmp_path / "newer/library.sqlite") as database:
        database.execute("PRAGMA user_version = 99")
    (tmp_path / "garbage/library.sqlite").write_bytes(b"not a database" * 100)
    before = {path: path.is_file() and path.read_bytes() for path in tmp_path.rglob("*")}
    for path, options, message in [
        (tmp_path / "newer", {}, "newer skaldkit"),
        (tmp_path / "garbage", {}, "not a database"),
        (footage, {}, "is not a library"),
        (footage / "monday/rocket.mp4", {}, "is not a library"),
        (library.path, {"encoder": "ViT-B-16/openai"}, "made with the encoder"),
        (tmp_path / "typo", {"create": False}, "There is no library"),
    ]:
        with pytest.raises(LibraryError, match=message):
            sk.Library(path, **options)
    assert {path: path.is_file() and path.read_bytes() for path in tmp_path.rglob("*")} == before


def test_bad_input_names_its_cause(tmp_path):
    library = sk.Library(tmp_path / "new.library")
    assert (library.shots.shape[0], library.embeddings.shape) == (0, (0, 512))
    with pytest.raises(FootageError, match="does not exist"):
        library.add(tmp_path / "nowhere")
    with pytest.raises(LibraryError, match=r"new\.library is empty"):
        library.search("a dog")
    with pytest.raises(OptionError, match="a few words"):
        library.search(" ")


def test_a_very_long_photo_is_as_sharp_as_a_part_of_it(tmp_path):
    tile = np.asarray(Image.fromarray(stills()["bicycle"]).resize((240, 240)))
    for count in (3, 17):
        Image.fromarray(np.tile(tile, (1, count, 1))).save(tmp_path / f"{count}.png")
    library = sk.Library(tmp_path / "x.library")
    library.add(tmp_path, photos=True, progress=False)
    assert library.embeddings[0] @ library.embeddings[1] > 0.99
