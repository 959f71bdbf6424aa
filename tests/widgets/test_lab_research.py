"""The rating form, the ablation explorer and side by side keep people's work, in real JupyterLab."""

import pytest
from playwright.sync_api import expect

import skaldkit as sk
from skaldkit import experiments

# Nothing that the kernel sends can reach the page between these clicks, just as when it is busy.
CLICKS = """(output, labels) => {
    const buttons = [...output.querySelectorAll('button')];
    labels.forEach(label => buttons.find(each => each.textContent.trim() === label).click());
}"""


def button(output, label):
    """Whatever its icon, which is part of the accessible name."""
    return output.locator("button").get_by_text(label, exact=True)


def make_study(folder, start_s=0):
    street = sk.sample.footage / "street.mp4"
    videos = {
        name: sk.Edit.from_cuts([(street, start_s + at, start_s + at + 0.2)]) for at, name in enumerate("ab")
    }
    return experiments.Study.rating(folder, videos, size=(160, 90))


@pytest.fixture
def study(tmp_path):
    return make_study(tmp_path)


@pytest.fixture
def form(lab, study):
    return lab.run(f"widgets.RatingForm({str(study.folder)!r})")


def start(form, name):
    form.get_by_placeholder("Your name").press_sequentially(name)
    button(form, "Start").click()
    expect(form).to_contain_text(f"Rating as {name}")


def ratings(study, rater):
    """In the order in which the rater saw the videos."""
    given = {video: rating for (video, _), rating in study.given(rater).items()}
    return [given.get(item.video) for (item,) in study.design.trials(rater)]


def test_raters_take_turns_under_their_own_names_until_they_finish(form, study):
    start(form, "Ada <b>L</b>")
    button(form, "2").click()
    button(form, "Next rater").click()
    start(form, "Bo")
    button(form, "4").click()
    button(form, "Next rater").click()

    start(form, "ada <b>l</b>")
    expect(form).to_contain_text("2 of 2")
    button(form, "3").click()
    expect(button(form, "Next")).to_be_enabled()
    form.evaluate(CLICKS, ["Next", "1 Disjointed"])
    expect(form.get_by_role("alert")).to_contain_text("takes no more changes")
    expect(form).to_contain_text("Rating as ada <b>l</b>")
    expect(form.locator("button")).to_have_text(["Next rater"])
    assert (ratings(study, "ada <b>l</b>"), ratings(study, "bo")) == ([2, 3], [4, None])


def test_a_click_on_a_busy_kernel_is_for_the_video_on_screen(form, study):
    start(form, "Ada")
    button(form, "2").click()
    expect(button(form, "Next")).to_be_enabled()
    form.evaluate(CLICKS, ["Next", "Next", "5 Seamless"])
    expect(form).to_contain_text("2 of 2")
    button(form, "Back").click()
    expect(button(form, "5 Seamless")).to_contain_class("mod-primary")
    assert ratings(study, "ada") == [5, None]


def test_a_name_typed_on_a_busy_kernel_arrives_whole(lab, study, tmp_path):
    output = lab.run(
        "import os, time, ipywidgets\n"
        "def hold(_):\n"
        f"    while not os.path.exists({str(tmp_path / 'go')!r}): time.sleep(0.01)\n"
        "slow = ipywidgets.Button(description='Hold')\n"
        "slow.on_click(hold)\n"
        f"display(slow, widgets.RatingForm({str(study.folder)!r}))"
    )
    try:
        button(output, "Hold").click()
        output.get_by_placeholder("Your name").press_sequentially("Adaline")
        button(output, "Start").click()
    finally:
        (tmp_path / "go").touch()
    expect(output).to_contain_text("Rating as")
    assert "Rating as Adaline" in output.inner_text()


def test_an_open_form_takes_no_answer_for_a_study_that_replaced_its_own(form, study):
    start(form, "Ada")
    new = make_study(study.folder, start_s=4)
    button(form, "2").click()
    expect(form.get_by_role("alert")).to_contain_text("replaced after it was opened")
    assert new.answers().empty


def test_running_the_explorers_cell_again_keeps_its_results_and_stops_its_training(lab, tmp_path):
    cell = (
        "few = experiments.simulated(24, 20)\n"
        "sizes = dict.fromkeys(['width', 'feed_forward', 'output', 'batch_size'], 8)\n"
        "endless = experiments.LCAConfig.quick(**sizes, layers=1, epochs=100_000)\n"
        "easy = experiments.make_tasks(few, 'easy', 6, longest=4)\n"
        f"explorer = widgets.AblationExplorer(easy, few, config=endless, cache={str(tmp_path)!r})\n"
        "explorer"
    )
    first = lab.run(cell)
    first.locator(".widget-slider").filter(has_text="beam size").locator(".noUi-handle").press("End")
    lab.run(
        "while explorer.controls['beam_size'].value != 50: __import__('time').sleep(0.01)\nexplorer.wait()"
    )
    first.get_by_label("scorer").select_option(label="paper's recipe")
    expect(first).to_contain_text("Training, contrastive stage")

    second = lab.run(cell)
    expect(first).to_contain_text("Stopped")
    expect(second).to_contain_text("stopped in the contrastive stage")
    assert lab.value("sorted(set(explorer.results.beam_size.tolist()))") == "[1, 5, 20, 50]"
    button(second, "Go on").click()
    expect(second).to_contain_text("Training, contrastive stage")
    button(second, "Stop").click()
    expect(second).to_contain_text("Stopped")

    faulty = lab.run("widgets.AblationExplorer(easy, few, scorer=lambda sequences: {}['a typo'])")
    expect(faulty.get_by_role("alert")).to_contain_text("a typo")


def test_side_by_side_marks_what_differs_and_fits_a_laptops_screen(lab):
    lab.run(
        "print(*range(40), sep=chr(10))\n"  # so that there is room above to scroll to
        "cuts = [(sk.sample.footage / 'street.mp4', at / 5, (at + 1) / 5) for at in range(20)]\n"
        "mended = [cuts[9], (cuts[0][0], 0, 0.12), *cuts[1:9], *cuts[10:-1]]\n"
        "two = {'before': sk.Edit.from_cuts(cuts), 'after': sk.Edit.from_cuts(mended)}"
    )
    with lab.laptop():
        output = lab.run("widgets.SideBySide(library, two)")
        before, after = (output.locator(".skald-clips").nth(side) for side in range(2))
        expect(before.get_by_text("only here")).to_have_count(1)
        for side in (before, after):
            expect(side.get_by_text("moved")).to_have_count(1)
            expect(side.get_by_text("trimmed")).to_have_count(1)
        output.evaluate("output => output.scrollIntoView()")
        for part in [*output.locator(".skald-screen").all(), before, after]:
            expect(part).to_be_in_viewport(ratio=0.9)

        button(output, "Play both").evaluate("button => button.scrollIntoView({block: 'end'})")
        button(output, "Play both").click()
        expect(output.locator("video")).to_have_count(2)
        for part in [button(output, "Play both"), *output.locator("video").all()]:
            expect(part).to_be_in_viewport(ratio=0.9)
