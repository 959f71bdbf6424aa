import io

import av
import numpy as np
import pytest
from videos import number_of, numbered, read_frames, write_video

import skaldkit as sk
from skaldkit import Edit, cache
from skaldkit.cache import cache_folder
from skaldkit.render import mixing, preview


def decoded(video):
    with av.open(io.BytesIO(video)) as container:
        frames = list(container.decode(video=0))
    assert np.diff([frame.time for frame in frames]) == pytest.approx(frames[1].time)
    return np.array([frame.to_ndarray(format="rgb24") for frame in frames], float)


def loudness(video):
    """For each quarter of a second."""
    with av.open(io.BytesIO(video)) as container:
        sound = np.concatenate([frame.to_ndarray()[0] for frame in container.decode(audio=0)])
        step = container.streams.audio[0].codec_context.sample_rate // 4
    return sound[: len(sound) // step * step].reshape(-1, step).std(axis=1)


@pytest.fixture(autouse=True)
def made(tmp_path, monkeypatch):
    """What was rendered anew, in an empty cache."""
    made, pictures, read_sound = [], preview.pictures, mixing.read_sound
    monkeypatch.setenv("SKALDKIT_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(preview, "pictures", lambda *given: made.append("pictures") or pictures(*given))
    monkeypatch.setattr(
        mixing, "read_sound", lambda *given, **named: made.append("sound") or read_sound(*given, **named)
    )
    return made


def test_a_preview_is_small_and_made_once_for_each_edit(tmp_path, monkeypatch):
    source = write_video(tmp_path / "hd.mp4", [numbered(number, (1280, 720)) for number in range(6)])
    edit = Edit.from_cuts([(source, 0.08, 0.24)])
    (tmp_path / "preview.mp4").write_bytes(content := edit.preview())
    frames = read_frames(tmp_path / "preview.mp4")
    assert [number_of(frame) for frame in frames] == [2, 3, 4, 5]
    assert frames[0].shape == (240, 426, 3)
    assert edit.trim(0, 0.12, 0.24).preview() != content
    monkeypatch.delattr(preview, "new_video")
    assert edit.preview() == content


@pytest.mark.parametrize("transition", ["cut", "dissolve", "fade"])
def test_a_preview_joined_from_old_and_new_pieces_is_the_render(
    sample_library, tmp_path, monkeypatch, transition
):
    monkeypatch.setitem(preview._X264, "crf", "18")
    script = [
        "[title: Night] Skyscrapers.",
        "[name: Polly] A cockatoo.",
        "A grey rabbit.",
        "[pause: 0.5]",
        "A rocket.",
    ]
    edit = sk.assemble(sample_library, script, shots_per_sentence=1).with_transitions(transition)
    edit.preview()
    edit = edit.swap(2).trim(0, edit.timeline[0].start_s, edit.timeline[0].start_s + 0.77)
    ours = decoded(edit.preview())
    whole = edit.render(tmp_path / "whole.mp4", size=ours.shape[2:0:-1], progress=False).read_bytes()
    apart = (ours - decoded(whole))[:, :240, :420].reshape(len(ours), 20, 12, 35, 12, 3).mean(axis=(2, 4))
    assert np.abs(apart).mean(axis=(1, 2, 3)).max() < 1.5
    assert loudness(edit.preview())[:20] == pytest.approx(loudness(whole)[:20], abs=0.02)


def test_a_change_renders_only_its_own_clip_though_the_later_ones_move(made):
    film = sk.sample.footage / "rabbit.mp4"
    edit = Edit.from_cuts([(film, at / 5, at / 5 + 0.43) for at in range(12)])
    edit.preview()
    assert made.count("pictures") == made.count("sound") == 12
    made.clear()
    assert len(decoded(edit.trim(1, 0.2, 0.34).preview())) == round((11 * 0.43 + 0.14) * 25)
    assert made.count("pictures") == 1 and made.count("sound") < 12


def test_removing_footage_leaves_no_piece_of_it(tmp_path):
    library = sk.Library(tmp_path / "x.library")
    library.add(film := sk.sample.footage / "rabbit.mp4", progress=False)
    Edit.from_cuts([(film, 0, 1)]).preview()
    assert {path.suffix for path in cache_folder("media").iterdir()} == {".mp4", ".pcm"}
    library.remove(film)
    assert not list(cache_folder("media").iterdir())


def test_a_cache_with_no_room_keeps_only_the_last_preview(monkeypatch):
    monkeypatch.setenv("SKALDKIT_CACHE_MB", "0")
    edit = Edit.from_cuts([(sk.sample.footage / "rabbit.mp4", at / 5, at / 5 + 0.2) for at in range(12)])
    pruned, prune = [], cache._prune
    monkeypatch.setattr(cache, "_prune", lambda *given, keep: pruned.append(keep) or prune(*given, keep))
    assert len(decoded(video := edit.preview())) == 60
    assert len(pruned) == 1, "pieces would delete each other"
    assert [path.read_bytes() for path in cache_folder("media").iterdir()] == [video]
