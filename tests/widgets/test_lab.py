"""The widgets in real JupyterLab, since nbval cannot tell whether a click does anything."""

import shutil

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
