import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import skaldkit as sk
from skaldkit.cli import main
from skaldkit.cmve.relevance import rank_videos
from skaldkit.cmve.words import content_words, embed_sentences

CSV = 'file,description,people\nlaunch.mp4,"A rocket, at dusk",Zoë Doe; John Roe\nrabbit.mp4,A café rabbit,\n'
EXPECTED = {"launch.mp4": ("A rocket, at dusk", ("Zoë Doe", "John Roe")), "rabbit.mp4": ("A café rabbit", ())}
SAVED = {
    "plain.csv": CSV.encode(),
    "excel.csv": CSV.replace("\n", "\r\n").encode("utf-8-sig"),
    "windows.csv": CSV.encode("cp1252"),
    "unicode.txt": CSV.replace(",", "\t").replace("\t at", ", at").encode("utf-16"),
    "titled.csv": (
        "My archive\n\n" + CSV.replace("file,description", "File Name,DESCRIPTION") + ",,\n"
    ).encode(),
    "semicolons.csv": "file;description;people\nlaunch;A rocket, at dusk;Zoë Doe and John Roe\n"
    "C:\\Users\\me\\footage\\RABBIT.MP4;A café rabbit;\n".encode(),
    "lines.jsonl": '{"file": "footage/launch.mp4", "description": "A rocket, at dusk", '
    '"people": ["Zoë Doe", "John Roe"]}\n\n'
    '{"file": "rabbit.mp4", "description": "A café rabbit", "people": null}\n'.encode(),
}


def known(library):
    rows = sk.descriptions(library).itertuples()
    return {Path(row.path).name: (row.description, row.people) for row in rows if row.description}


def catalogue(**descriptions):
    return pd.DataFrame({"file": list(descriptions), "description": list(descriptions.values())})


@pytest.mark.parametrize("name", SAVED)
def test_catalogues_as_people_save_them(library, tmp_path, name):
    (tmp_path / name).write_bytes(SAVED[name])
    report = sk.describe(library, tmp_path / name)
    assert [path.name for path in report.described] == list(EXPECTED)
    assert known(sk.Library(library.path)) == EXPECTED


def test_a_row_that_names_no_video_is_reported(library, tmp_path, capsys):
    path = tmp_path / "catalogue.csv"
    path.write_text(CSV + "moon.mp4,The moon,\nelsewhere/street.mp4,Another street,\n", "utf-8")
    with pytest.warns(sk.SkaldWarning, match=r"2 of the catalogue's 4 rows.*moon\.mp4"):
        assert list(sk.describe(library, path).unmatched) == [4, 5]
    assert main(["describe", str(library.path), str(path)]) == 0
    assert "Line 4 was left out: the library has no video 'moon.mp4'" in capsys.readouterr().out
    assert known(library) == EXPECTED
    path.write_text("file,description\nmoon.mp4,The moon\n")
    assert main(["describe", str(library.path), str(path)]) == 1


def test_rows_add_up_and_a_later_catalogue_replaces_them(library, tmp_path):
    path = tmp_path / "catalogue.csv"
    path.write_text("file,description,people\nlaunch,One.,Ann\nlaunch,Two.,Bob\n")
    sk.describe(library, path)
    assert known(library) == {"launch.mp4": ("One. Two.", ("Ann", "Bob"))}
    sk.describe(library, catalogue(launch="Three."))
    assert known(library) == {"launch.mp4": ("Three.", ("Ann", "Bob"))}


def test_text_files_are_picked_up_and_twin_names_need_their_folder(library, tmp_path):
    for folder, video in [("a", "launch.mp4"), ("b", "rabbit.mp4")]:
        (tmp_path / folder).mkdir()
        library.add(shutil.copy(sk.sample.footage / video, tmp_path / folder / "clip.mp4"), progress=False)
    library.remove(sk.sample.footage)
    (tmp_path / "a/clip.txt").write_text("A rocket\r\nrises.", "utf-16")
    assert sk.descriptions(library)["description"].tolist() == ["A rocket rises.", ""]
    (tmp_path / "a/clip.txt").write_text("Edited.")
    report = sk.describe(library, catalogue(**{"clip.mp4": "Which?", "b/clip.mp4": "A rabbit."}), warn=False)
    assert report.unmatched == {0: "2 videos are called 'clip.mp4'. Put its folder before it."}
    assert sk.descriptions(library)["description"].tolist() == ["Edited.", "A rabbit."]


def test_stop_words_and_plurals():
    assert content_words("The boxes of the cities, and a Café's horses") == content_words(
        "box city cafe horse"
    )
    assert not content_words("It is what they were")


def test_all_of_a_long_description_counts():
    filler = "Nothing much happens for a while. " * 40
    rocket, rabbit, query = embed_sentences(
        [filler + "A rocket. " * 60, filler + "A rabbit. " * 60, "a rocket"]
    )
    assert rocket @ query > rabbit @ query + 0.1


def test_videos_are_filtered_by_words_and_ranked_by_meaning(library):
    def passing(sentence):
        table, queries = sk.descriptions(library), library.embed_queries([sentence])
        found = rank_videos(library, table, np.arange(len(library)), [sentence], queries)
        return [Path(table["path"].iloc[at]).stem for at in found.order if found.passes[at]]

    texts = {
        "street": "Rocket salad on the menu",
        "launch": "Rockets fly to orbit",
        "towers": "It is in the city",
    }
    sk.describe(library, catalogue(**texts, meadow="A spaceship is launched"))
    assert passing("The rocket is in space.") == ["launch", "street"]
    sk.describe(library, catalogue(street="The rocket is in space"))
    assert passing("The rocket is in space.") == ["street", "launch"]
    assert passing("A white cockatoo.") == ["cockatoo"]  # which has no description
