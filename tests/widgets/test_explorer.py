import shutil
from threading import Event

import pandas as pd
import pytest
from playwright.sync_api import expect

from skaldkit import SkaldError, experiments, widgets
from skaldkit.coherence import NeighbourCosine
from skaldkit.experiments.exploring import RECIPE

TINY = {"layers": 1, "width": 8, "feed_forward": 8, "output": 8, "batch_size": 8, "labelled_runs": 32}
CONFIG = experiments.LCAConfig.quick(**TINY, epochs=1, steps_per_epoch=6, regression_steps=4)
# What an <img> shows, or false while it loads. Its address says nothing: that changes with its style too.
PIXELS = """image => {
    if (!image.complete || !image.naturalWidth) return false;
    const canvas = Object.assign(document.createElement('canvas'), {width: 400, height: 200});
    canvas.getContext('2d').drawImage(image, 0, 0, canvas.width, canvas.height);
    return canvas.toDataURL();
}"""


@pytest.fixture(scope="module")
def data():
    return experiments.simulated(24, 20)


@pytest.fixture(scope="module")
def tasks(data):
    easy = experiments.make_tasks(data, "easy", 12, longest=5)
    return {"hinted": experiments.with_simulated_captions(easy, noise=0), "easy": easy}


@pytest.fixture
def opened(tasks, data, tmp_path):
    """Runs the explorer's cell."""
    options = {"scorer": NeighbourCosine(), "config": CONFIG, "cache": tmp_path}
    return lambda **changes: widgets.AblationExplorer(tasks, data, **options | changes)


@pytest.fixture
def explorer(opened):
    return opened()


def move(explorer, **values):
    for name, value in values.items():
        explorer.controls[name].value = value
    explorer.wait()
    assert explorer.error is None


def plotted(explorer):
    axes = explorer.drawing.figure.axes[0]
    labels = [label.get_text() for label in axes.get_xticklabels()]
    return dict(zip(labels, axes.lines[0].get_ydata(), strict=True))


def iou(table):
    return table.loc[table["metric"] == "IoU", "value"].tolist()


def steps_shown(explorer, at_step_2=lambda: None):
    """A list that gains each step that the explorer reports from now on."""
    seen = []

    def note(change):
        if change.new.startswith("Training"):
            seen.append(change.new.removeprefix("Training, "))
            if seen == ["contrastive stage: step 1 of 6", "contrastive stage: step 2 of 6"]:
                at_step_2()

    explorer.summary.observe(note, "value")
    return seen


def test_search_settings_give_the_sweeps_values_without_training(explorer, tasks):
    steps = steps_shown(explorer)
    move(explorer, text_weight=0)
    expected = iou(experiments.sweep(tasks["hinted"], NeighbourCosine(), text_weight=[0, 4]))
    assert plotted(explorer) == {"0": expected[0], "4": expected[1]}
    assert expected[0] < expected[1] == 1
    assert f"IoU {expected[0]:.3f}" in explorer.summary.value

    move(explorer, tasks="easy")
    assert explorer.controls["text_weight"].disabled
    move(explorer, beam_size=1)
    expected = iou(experiments.sweep(tasks["easy"], NeighbourCosine(), beam_size=[1, 20]))
    assert plotted(explorer) == {"1": expected[0], "20": expected[1]}
    assert len(iou(explorer.results)) == 3 + 3
    assert steps == []


def test_training_shows_progress_stops_resumes_and_is_remembered(explorer, tasks, data, tmp_path):
    assert explorer.controls["replacement"].disabled
    move(explorer, tasks="easy")
    steps = steps_shown(explorer, explorer.stop.click)
    move(explorer, scorer=RECIPE)
    assert len(steps) == 2
    assert explorer.bar.value == pytest.approx(2 / 6)
    assert "Stopped" in explorer.summary.value
    assert (explorer.stop.disabled, explorer.resume.disabled) == (True, False)

    explorer.resume.click()
    explorer.wait()
    assert steps[2] == "contrastive stage: step 3 of 6"
    assert len(steps) == 6 + 4
    unbroken = iou(experiments.sweep(tasks["easy"], CONFIG, data=data, cache=tmp_path / "apart"))
    assert plotted(explorer) == {"20": unbroken[0]}

    later = widgets.AblationExplorer(tasks["easy"], data, config=CONFIG, cache=tmp_path)
    steps = steps_shown(later)
    move(later, scorer=RECIPE)
    assert plotted(later) == {"20": unbroken[0]}
    move(later, beam_size=5)
    assert steps == []


def test_a_new_setting_takes_over_from_one_in_training(explorer):
    reached, moved = Event(), Event()
    steps = steps_shown(explorer, lambda: (reached.set(), moved.wait()))
    explorer.controls["scorer"].value = RECIPE
    reached.wait()
    explorer.controls["replacement"].value = 0.2
    moved.set()
    explorer.wait()
    assert len(steps) == 2 + 6 + 4
    assert list(plotted(explorer)) == ["0.2"]
    assert explorer.results["replacement"].dropna().unique().tolist() == [0.2]


def test_a_failure_shows_in_the_widget_and_the_next_setting_clears_it(tasks, data, tmp_path):
    no_training_split = data.split("test")
    explorer = widgets.AblationExplorer(
        tasks, no_training_split, scorer=NeighbourCosine(), config=CONFIG, cache=tmp_path
    )
    explorer.controls["scorer"].value = RECIPE
    explorer.wait()
    assert isinstance(explorer.error, SkaldError)
    assert "leaves no shot" in explorer.status.value
    move(explorer, scorer="ready-made")
    assert explorer.status.value == ""
    with pytest.raises(SkaldError, match="make_tasks"):
        widgets.AblationExplorer({}, data)


def listed(explorer):
    return [line.children[1].value for line in explorer.unfinished.children]


def test_a_new_explorer_has_what_was_answered_and_goes_on_with_what_was_stopped(explorer, opened):
    move(explorer, text_weight=0)
    move(explorer, scorer=RECIPE)
    steps_shown(explorer, explorer.stop.click)
    move(explorer, replacement=0.2)

    later = opened()
    settings = ["scorer", "beam_size", "text_weight", "metric"]
    before, after = (
        each.results.sort_values(settings, ignore_index=True).query("metric != 'seconds'")
        for each in (explorer, later)
    )
    assert len(iou(after)) == 5
    pd.testing.assert_frame_equal(before, after, check_like=True)
    [line] = listed(later)
    assert "replacement 0.2" in line
    assert "stopped in the contrastive stage: step 2 of 6" in line
    move(later, text_weight=0)
    assert list(plotted(later)) == ["0", "4"]

    steps = steps_shown(later)
    later.unfinished.children[0].children[0].click()
    later.wait()
    assert (steps[0], len(steps)) == ("contrastive stage: step 3 of 6", 4 + 4)
    assert listed(later) == listed(opened()) == []
    assert RECIPE not in set(opened(config=CONFIG.but(width=16)).results["scorer"])


def test_opening_trains_no_scorer_that_the_cache_has_lost(explorer, opened, tmp_path):
    move(explorer, scorer=RECIPE)
    for folder in set(tmp_path.iterdir()) - {tmp_path / "explorer"}:
        shutil.rmtree(folder) if folder.is_dir() else folder.unlink()
    (next(tmp_path.glob("explorer/*/*/*.json")).parent / "damaged.json").write_text("{")
    later = opened()
    assert (later.error, len(iou(later.results))) == (None, 3)
    [line] = listed(later)
    assert "step 1 of 6" in line


def test_a_faulty_scorer_shows_its_own_message_live_and_in_the_saved_notebook(opened):
    explorer = opened(scorer=lambda sequences: {}["a typo"])
    assert "a typo" in explorer.status.value
    assert "a typo" in explorer._repr_mimebundle_()["text/html"]
    assert explorer.results.empty
    move(explorer, scorer=RECIPE)
    assert list(plotted(explorer)) == ["20"]


def test_in_jupyterlab_a_slider_redraws_the_plot_and_training_can_be_stopped(lab):
    output = lab.run(
        "few = experiments.simulated(24, 20)\n"
        f"endless = experiments.LCAConfig.quick(**{TINY}, epochs=100_000)\n"
        "explorer = widgets.AblationExplorer(experiments.make_tasks(few, 'easy', 12), few, config=endless)\n"
        "explorer"
    )
    plot = output.locator("img")
    expect(plot).to_be_visible()
    before = lab.page.wait_for_function(PIXELS, arg=plot.element_handle()).json_value()
    output.locator(".widget-slider").filter(has_text="beam size").locator(".noUi-handle").press("End")
    redrawn = f"([image, before]) => ![false, before].includes(({PIXELS})(image))"
    lab.page.wait_for_function(redrawn, arg=[plot.element_handle(), before])
    assert lab.value("[each.get_text() for each in explorer.drawing.figure.axes[0].get_xticklabels()]") == (
        "['1', '5', '20', '50']"
    )

    output.get_by_label("scorer").select_option(label=RECIPE)
    expect(output).to_contain_text("Training, contrastive stage")
    output.locator("button").filter(has_text="Stop").click()
    expect(output).to_contain_text("Stopped")
    expect(plot).to_have_css("opacity", "0.35")  # it still shows the scorer before
