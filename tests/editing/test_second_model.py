import shutil
from pathlib import Path

import pytest
from videos import drifting, files, library_of, write_video

import skaldkit as sk
from skaldkit.errors import OptionError

GERMAN = [
    "Ein Kaninchen steht auf der Wiese.",
    "Ein Fahrrad lehnt an der Wand.",
    "Wolkenkratzer in der Nacht.",
]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("second")
    library = library_of(folder, **{name: drifting(name, 40) for name in ["towers", "rabbit", "bicycle"]})
    with pytest.warns(UserWarning, match="siglip2"):
        sk.assemble(library, GERMAN)
    library.add(folder, search_model="siglip2", progress=False)
    return folder


@pytest.fixture
def library(folder, tmp_path):
    return sk.Library(shutil.copytree(folder / "test.library", tmp_path / "copy.library"))


@pytest.mark.filterwarnings("error::UserWarning")
def test_it_reads_other_languages_and_knows_what_is_not_there(library):
    edit = sk.assemble(library, GERMAN)
    assert files(edit) == ["rabbit", "bicycle", "towers"]
    assert not edit.clips["weak_match"][1:].any()  # the first, a cartoon, is a false alarm
    assert sk.assemble(library, "Ein Koch schneidet in der Küche Zwiebeln.").sentences[0].weak_match


def test_a_library_keeps_it_for_later_footage_until_it_is_dropped(library, tmp_path):
    library.add(write_video(tmp_path / "rocket.mp4", drifting("rocket", 20)), progress=False)
    assert Path(library.search("Eine Rakete startet in den Himmel", 1)["path"].item()).stem == "rocket"
    assert [len(sight.shots) for sight in library.sights()] == [4, 4]
    library.add([], search_model="none", progress=False)
    assert len(sk.Library(library.path).sights()) == 1


def test_a_missing_shot_that_it_never_saw_counts_as_an_average_one_until_it_is_back(library, tmp_path):
    path = write_video(tmp_path / "rocket.mp4", drifting("rocket", 20))
    library.add(path, search_model="none", progress=False)
    away = path.rename(tmp_path / "away")
    library.add([], search_model="siglip2", progress=False)
    rows, rocket = library.sights()[1].shots[:], (library.shots["path"] == str(path)).to_numpy()
    assert rows[rocket][0] == pytest.approx(rows[~rocket].mean(axis=0), abs=1e-3)
    library.add(away.rename(path), progress=False)
    assert Path(library.search("Eine Rakete startet in den Himmel", 1)["path"].item()).stem == "rocket"


@pytest.mark.parametrize("name", ["siglip", True])
def test_a_wrong_name_is_refused_with_the_right_one(library, name):
    with pytest.raises(OptionError, match='"siglip2"'):
        library.add([], search_model=name)
