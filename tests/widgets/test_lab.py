"""The widgets in real JupyterLab, since nbval cannot tell whether a click does anything."""

import re
import shutil
import subprocess
import sys

from playwright.sync_api import expect

import skaldkit as sk
from skaldkit import experiments

MARKUP = "<b id=markup>bold</b> $x^2$ & $y$"


def button(output, name):
    return output.get_by_role("button", name=name, exact=True)


def press(output, label):
    """A button with an icon, which is part of its accessible name."""
    output.locator("button").filter(has_text=label).first.click()


def test_an_edit_plays_and_only_its_storyboard_is_saved(lab):
    output = lab.run("sk.assemble(library, 'A rocket lifts off. A grey rabbit.')")
    expect(output.locator("img")).to_have_count(2)
    output.locator("video").click()
    lab.wait_until_playing(output.locator("video"))
    saved = lab.saved()
    assert "data:image/jpeg" in saved
    assert "data:video" not in saved
    assert "widget-state" not in saved


def test_browser_pages_searches_and_plays(lab):
    output = lab.run("browser = widgets.ShotBrowser(library, per_page=3)\nbrowser")
    press(output, "Next")
    expect(button(output, "Play shot 3")).to_be_visible()
    output.get_by_placeholder("Describe a picture").fill("a rocket on its launch pad")
    output.get_by_placeholder("Describe a picture").press("Enter")
    expect(output.locator(".skald-tile").first).to_contain_text("launch.mp4")
    button(output, "Play shot 0").click()
    lab.wait_until_playing(output.locator("video"))
    assert lab.value("library.source(browser.selected).path.name") == "launch.mp4"


def test_editor_assembles_swaps_trims_undoes_and_exports(lab):
    output = lab.run("editor = widgets.StoryboardEditor(library, output='film.otio')\neditor")
    button(output, "Assemble").click()
    expect(output.get_by_role("alert")).to_contain_text("The script is empty")

    output.locator("textarea").fill(f"[a rocket lifts off] {MARKUP}.\n[a grey rabbit] Hello.")
    button(output, "Assemble").click()
    first = output.locator(".skald-tile").first
    expect(first).to_contain_text(MARKUP)
    expect(output.get_by_role("alert")).to_have_count(0)
    assert lab.page.locator("#markup").count() == 0

    before, offered = lab.value("editor.edit.clips.shot_id[0], editor.edit.alternatives(0)[0].id").split()
    button(output, "Swap in runner-up 0").click()
    expect(first).to_contain_text("pinned")
    assert lab.value("editor.edit.clips.shot_id[0]") == offered != before
    press(output, "Undo")
    expect(first).not_to_contain_text("pinned")

    end_s = float(lab.value("editor.edit.timeline[0].end_s"))
    output.locator(".noUi-handle-upper").press("PageDown")
    lab.wait_until_playing(output.locator("video"))
    press(output, "Export")
    expect(output.locator(".skald-status")).to_have_text("Wrote film.otio.")
    exported = sk.Edit.load(lab.folder / "film.otio").timeline[0]
    assert exported.shot.id == before
    assert exported.end_s < end_s


def test_a_style_slider_redraws_the_storyboard(lab):
    code = (
        "styled = widgets.StoryboardEditor(library, 'A street. A rocket.', method='cmve', within=few)\nstyled"
    )
    output = lab.run(f"few = library.shots.path.str.contains('street|launch')\n{code}")
    summary = output.get_by_text("clips,")
    expect(summary).to_be_visible()
    before = summary.inner_text()
    output.locator(".widget-slider").filter(has_text="shot length").locator(".noUi-handle").press("Home")
    expect(summary).not_to_have_text(before)
    assert lab.value("styled.draft.options['style'].shot_length_s") == "0.25"


def test_both_edits_play_side_by_side(lab):
    edits = "{'rocket': sk.assemble(library, 'A rocket.'), 'rabbit': sk.assemble(library, 'A rabbit.')}"
    output = lab.run(f"widgets.SideBySide(library, {edits})")
    press(output, "Play both")
    expect(output.locator("video")).to_have_count(2)
    for video in output.locator("video").all():
        lab.wait_until_playing(video)


def test_a_blind_rating_reaches_the_disk(lab, tmp_path):
    cuts = [sk.Edit.from_cuts([(sk.sample.footage / "street.mp4", at, at + 1)]) for at in (0, 4)]
    topics = {"secret topic": {"secret one": cuts[0], "secret two": cuts[1]}}
    experiments.Study.side_by_side(tmp_path, topics, questions=MARKUP, size=(160, 90))
    study = experiments.Study(shutil.copytree(tmp_path, lab.folder / "study"))  # as a rater would get it

    output = lab.run("widgets.RatingForm('study')")
    output.get_by_placeholder("Your name").fill("Ada")
    button(output, "Start").click()
    expect(output.locator("video")).to_have_count(2)
    lab.wait_until_playing(output.locator("video").last)
    expect(output).to_contain_text(MARKUP)
    assert "secret" not in output.inner_html()

    button(output, "2 Poor").last.click()
    expect(button(output, "2 Poor").last).to_contain_class("mod-primary")
    assert study.answers()[["rater", "side", "rating"]].values.tolist() == [["ada", "right", 2]]
    button(output, "5 Excellent").first.click()
    press(output, "Next")
    expect(output).to_contain_text("Thank you")
    assert study.answers().set_index("side")["rating"].to_dict() == {"left": 5, "right": 2}


def test_work_outlives_running_the_cell_again_and_a_new_kernel(lab):
    code = "editor = widgets.StoryboardEditor(library, 'A rocket lifts off.\\n\\nA grey rabbit.')\neditor"
    output = lab.run(code)
    output.get_by_placeholder("Find another shot").fill("skyscrapers at night")
    output.get_by_placeholder("Find another shot").press("Enter")
    expect(output).to_contain_text("a shot that was found")
    button(output, "Add after").click()
    button(output, "Swap in runner-up 0").click()
    for label, count in [("Split", 4), ("Later", 4), ("Remove", 3), ("Undo", 4), ("Redo", 3)]:
        press(output, label)
        assert lab.value("len(editor.edit.timeline), editor.error") == f"{count} None"
    output.locator("textarea").press_sequentially("Not yet. ")
    expect(output).to_contain_text("Not assembled yet")
    press(output, "Undo")
    expect(output.locator("textarea")).to_have_value(re.compile(r"(?=.*Not yet\. )(?=.*off\.\n\n)", re.S))
    state = (
        "[c.shot.id for c in editor.edit.timeline], sorted(editor.draft.pinned), repr(editor.script.value)"
    )
    before = lab.value(state)
    expect(lab.run(code).locator("button").filter(has_text="Redo")).to_be_enabled()
    assert lab.value(state) == before
    opened = f"import skaldkit as sk; from skaldkit import widgets; library = sk.Library({lab.value('library.path')!r})"
    program = [sys.executable, "-c", f"{opened}\n{code}\nprint({state})"]
    assert subprocess.check_output(program, cwd=lab.folder, text=True).strip() == before


def test_a_double_click_replaces_nothing_and_export_takes_its_options(lab):
    (lab.folder / "mine.xml").write_text("precious")
    output = lab.run(
        "editor = widgets.StoryboardEditor(library, 'A white cockatoo.', output='mine.xml')\neditor"
    )
    output.locator("select").nth(0).select_option("subtitles: .srt")
    output.locator("select").nth(1).select_option("9:16")
    output.locator("textarea").press_sequentially("More. ")
    output.locator("button").filter(has_text="Export").dblclick()
    assert "would be replaced" in lab.value("editor.error")
    assert (lab.folder / "mine.xml").read_text() == "precious"
    button(output, "Replace").click()
    expect(output.locator(".skald-status")).to_contain_text("not assembled yet")
    assert "<height>960</height>" in (lab.folder / "mine.xml").read_text()
    assert "A white cockatoo." in (lab.folder / "mine.srt").read_text()


def test_players_and_messages_are_in_view_on_a_laptop(lab):
    with lab.laptop():
        output = lab.run("widgets.StoryboardEditor(library, sk.sample.script)")
        expect(output.locator("textarea")).to_be_visible()
        output.evaluate("node => node.scrollIntoView()")
        press(output, "Play clip")
        lab.wait_until_playing(output.locator("video"))
        for part in ["video", ".noUi-handle-upper", ".skald-strip"]:
            expect(output.locator(part)).to_be_in_viewport(ratio=0.95)
        output.locator("textarea").fill("[pause: never]")
        button(output, "Assemble").click()
        for part in [output.get_by_role("alert"), output.locator(".noUi-handle-upper")]:
            expect(part).to_be_in_viewport(ratio=0.95)


def test_a_click_in_the_browser_plays_the_picture_under_it_in_view(lab):
    with lab.laptop():
        output = lab.run("browser = widgets.ShotBrowser(library)\nbrowser")
        output.get_by_placeholder("Describe a picture").press_sequentially("a rocket")
        output.evaluate("node => node.scrollIntoView()")
        button(output, "Play shot 1").click()
        lab.wait_until_playing(output.locator("video"))
        expect(output.locator("video")).to_be_in_viewport(ratio=0.95)
        assert lab.value("browser.selected == library.shots.index[1]") == "True"
