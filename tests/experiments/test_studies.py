import json
import shutil
from collections import Counter
from dataclasses import replace

import av
import numpy as np
import pytest
from hypothesis import given, strategies as st

import skaldkit as sk
from skaldkit import experiments
from skaldkit.errors import FileError, OptionError, SkaldWarning
from skaldkit.experiments import Design, Study

SMALL = {"size": (64, 36)}


def cut(at):
    return sk.Edit.from_cuts([(sk.sample.footage / "street.mp4", at, at + 0.2)])


@given(
    st.integers(1, 30), st.integers(0, 5), st.integers(4, 40), st.text("abc ", min_size=1).filter(str.strip)
)
def test_a_rater_sees_each_video_once_with_the_golden_ones_among_them(videos, golden, per_rater, rater):
    design = Design.rating(range(videos), [f"g{at}" for at in range(golden)], per_rater=per_rater)
    items = [item for (item,) in design.trials(rater)]
    assert len(set(items)) == len(items) == min(per_rater, videos + min(golden, 3))
    assert sum(item.golden == "good" for item in items) == min(golden, 3)
    assert design.trials(f" {rater.upper()}") == design.trials(rater)


def test_sides_and_the_golden_pairs_place_vary_evenly_between_raters():
    design = Design.side_by_side({topic: ["a", "b"] for topic in "xyz"}, golden=1)
    seen = [design.trials(f"rater {number}") for number in range(800)]
    on_the_left = Counter(trial[0].video for trials in seen for trial in trials)
    places = Counter(at for trials in seen for at, trial in enumerate(trials) if trial[0].golden)
    assert len(on_the_left) == 8
    assert all(350 < count < 450 for count in on_the_left.values())
    assert all(155 < places[at] < 245 for at in range(4))


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: Design.rating(["a"], ["a"]), "different text"),
        (lambda: Design.rating([], ["a"]), "not golden"),
        (lambda: Design.rating(["a"], questions=[]), "one question"),
        (lambda: Design.rating(["a"], ["g"], per_rater=1), "per_rater"),
        (lambda: Design.rating(["a"], scale=["bad", "good"]), "2 labels"),
        (lambda: Design.side_by_side({"x": ["a"]}), "two named editors"),
        (lambda: Study.rating("nowhere", ["a.mp4"]), "by name"),
    ],
)
def test_a_design_that_makes_no_sense_is_refused(make, message):
    with pytest.raises(OptionError, match=message):
        make()


def test_files_and_edits_become_alike_and_nameless_videos(tmp_path):
    topics = {"news": {"human": sk.sample.footage / "rabbit.mp4", "machine": cut(0)}}
    study = Study.side_by_side(tmp_path, topics, **SMALL)
    for editor in topics["news"]:
        path = study.video(f"news/{editor}")
        assert editor not in path.name
        with av.open(path) as video:
            assert (video.streams.video[0].codec_context.width, video.streams.video[0].average_rate) == (
                64,
                24,
            )
            assert not any(frame.to_ndarray().any() for frame in video.decode(audio=0))


def test_answers_survive_making_the_study_again_and_block_a_different_one(tmp_path):
    Study.rating(tmp_path, {"a": cut(1)}, **SMALL)
    Study.rating(tmp_path, {"a": cut(0)}, **SMALL).answer("ada", "a", 4)
    with pytest.raises(FileError, match="answers to a different study"):
        Study.rating(tmp_path, {"a": cut(1)}, **SMALL)
    assert Study.rating(tmp_path, {"a": cut(0)}, **SMALL).answers()["rating"].tolist() == [4]


def test_copies_of_a_study_merge_and_the_later_answer_counts(tmp_path):
    home = Study.rating(tmp_path / "home", {"a": cut(0)}, **SMALL)
    home.answer("Ada", "a", 1)
    away = Study(shutil.copytree(home.folder, tmp_path / "away"))
    away.answer("Ada", "a", 5)
    away.answer("李", "a", 3)
    away.answer("王", "a", 2)
    merged = experiments.read_ratings([away.folder, home.folder])
    assert merged.set_index("rater")["rating"].to_dict() == {"ada": 5, "李": 3, "王": 2}


def test_a_raters_name_is_neither_a_path_nor_a_formula(tmp_path):
    study = Study.rating(tmp_path, {"-a": cut(0)}, **SMALL)
    study.answer("=1+1/../x", "-a", 4)
    [file] = (tmp_path / "answers").iterdir()
    assert file.read_text().splitlines()[1].startswith("'=1+1/../x,'-a,")
    assert not study.unfinished("=1+1/../x")


def test_a_newer_or_damaged_study_is_refused(tmp_path):
    Study.rating(tmp_path, {"a": cut(0)}, **SMALL)
    stored = json.loads((tmp_path / "study.json").read_text())
    for change, message in [
        ({"version": 2}, "newer skaldkit"),
        ({"files": {"a": "../a.mp4"}}, "not describe"),
    ]:
        (tmp_path / "study.json").write_text(json.dumps(stored | change))
        with pytest.raises(FileError, match=message):
            Study(tmp_path)


def test_cleaned_ratings_feed_the_regression(tmp_path, sample_library):
    scripts = {"low": "A meadow. A stream. A bird.", "high": "A rocket. A rabbit. A city."}
    edits = {name: sk.assemble(sample_library, script) for name, script in scripts.items()}
    study = Study.rating(tmp_path, edits, **SMALL)
    study.answer("ada", "low", 2)
    study.answer("ada", "high", 4)
    means = experiments.clean_ratings(study.answers()).means["rating"]
    scorer = sk.load_scorer().adapted_to(sample_library.embeddings)
    fitted = experiments.fit_ratings(scorer, study.sequences(sample_library, means.index), means).scorer
    ratings = [sk.rescore(edit, sample_library, fitted).rating for edit in edits.values()]
    assert np.allclose(ratings, [2, 4], atol=0.4)


def test_a_fit_is_to_one_question_and_to_the_librarys_shots(tmp_path, sample_library):
    edit = sk.assemble(sample_library, "A rocket. A rabbit.", length_s=1)
    mixed = replace(edit, sentences=()).with_clips(
        [replace(clip, sentence=None) for clip in [*cut(0).timeline, *edit.timeline]]
    )
    study = Study.rating(tmp_path, {"a": mixed, "b": cut(0)}, questions=["Good?", "Dull?"], **SMALL)
    study.answer("ada", "a", 5, "Good?")
    study.answer("ada", "a", 1, "Dull?")
    cleaned = experiments.clean_ratings(study.answers())
    with pytest.raises(OptionError, match="several questions"):
        study.sequences(sample_library, cleaned.means.index)
    [sequence] = study.sequences(sample_library, cleaned.means_of("Good?").index)
    assert np.array_equal(
        sequence, sample_library.embeddings[sample_library.shots.index.get_indexer(edit.clips["shot_id"])]
    )
    with pytest.raises(OptionError, match="not assembled from a library"):
        study.sequences(sample_library, ["b"])


def test_a_rater_resumes_from_a_returned_file_of_any_name(tmp_path):
    study = Study.rating(tmp_path, {"a": cut(0), "b": cut(0)}, **SMALL)
    study.answer("Ada", "a", 2)
    [own] = (tmp_path / "answers").iterdir()
    returned = own.rename(own.with_name("From Ada (1).CSV"))
    assert [item.video for (item,) in study.unfinished("ada")] == ["b"]
    assert study.given("bo") == {}

    before = returned.read_bytes()
    own.write_text("rater,video,question,rating\nbo,a," + study.design.questions[0] + ",1")
    study.answer("Ada", "a", 5)
    assert study.answers()[["rater", "rating"]].values.tolist() == [["ada", 5], ["bo", 1]]
    assert returned.read_bytes() == before


def test_anothers_bad_file_holds_no_rater_up_and_a_raters_own_is_not_replaced(tmp_path):
    study = Study.rating(tmp_path, {"a": cut(0)}, **SMALL)
    study.answer("ada", "a", 2)
    [own] = (tmp_path / "answers").iterdir()
    own.write_text("damaged")
    with pytest.warns(SkaldWarning, match="cannot be read"):
        assert study.given("bo") == {}
    for attempt in [study.answers, lambda: study.given("ada"), lambda: study.answer("ada", "a", 3)]:
        with pytest.raises(FileError, match="no header"):
            attempt()
    assert own.read_text() == "damaged"


def test_answers_about_a_replaced_video_never_count_for_the_new_one(tmp_path):
    old = Study.rating(tmp_path / "home", {"a": cut(0)}, **SMALL)
    sent = Study(shutil.copytree(old.folder, tmp_path / "away"))
    new = Study.rating(old.folder, {"a": cut(1)}, **SMALL)
    with pytest.raises(FileError, match="replaced after it was opened"):
        old.answer("ada", "a", 1)

    sent.answer("ada", "a", 1)
    shutil.copytree(sent.folder / "answers", new.folder / "answers")
    with pytest.warns(SkaldWarning, match="another study"):
        assert new.given("ada") == {}
        new.answer("ada", "a", 5)
        assert new.answers()["rating"].tolist() == [5]
    with pytest.raises(FileError, match=r"one video on line 2 .* another on line 3"):
        experiments.read_ratings(new.folder)


def test_a_study_stays_where_it_was_opened(tmp_path, monkeypatch):
    for name in ["HOME", "USERPROFILE"]:
        monkeypatch.setenv(name, str(tmp_path))
    monkeypatch.chdir(tmp_path)
    Study.rating("~/study", {"a": cut(0)}, **SMALL)
    study = Study("study")
    monkeypatch.chdir(study.folder)
    study.answer("ada", "a", 4)
    assert Study("~/study").answers()["rating"].tolist() == [4]
