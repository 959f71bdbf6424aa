"""The widgets, plots and data of the lessons on curation, training and search."""

import numpy as np
import pandas as pd
import pytest
import torch
from matplotlib.legend import Legend
from matplotlib.text import Text

import skaldkit as sk
from skaldkit import experiments, widgets
from skaldkit.coherence import NeighbourCosine
from skaldkit.coherence.fitting import Progress
from skaldkit.errors import FileError
from skaldkit.experiments import lessons
from skaldkit.widgets import live, plots
from skaldkit.widgets.plots.results import PAPER
from skaldkit.widgets.plots.searching import ALIVE, BEST, PRUNED


@pytest.fixture(scope="module")
def tasks():
    return experiments.make_tasks(experiments.simulated(24, 20), "easy", 12, longest=4)


def test_lessons_say_when_they_fall_back_and_can_be_held_to_either_corpus(monkeypatch, tmp_path):
    (tmp_path / "tv").mkdir()  # an incomplete folder of the user's own, for which nothing is downloaded
    monkeypatch.setenv("SKALDKIT_DATA", str(tmp_path))
    monkeypatch.delenv(lessons.VARIABLE, raising=False)
    with pytest.warns(sk.SkaldWarning, match="simulated programmes.*files of tv are missing"):
        assert experiments.lesson_data().name == "simulated"
    monkeypatch.setenv(lessons.VARIABLE, "simulated")
    with pytest.warns(sk.SkaldWarning, match="SKALDKIT_LESSON_DATA asks for them"):
        assert experiments.lesson_data().name == "simulated"
    monkeypatch.setenv(lessons.VARIABLE, "tv")
    with pytest.raises(FileError, match="files of tv are missing"):
        experiments.lesson_data()
    monkeypatch.setenv(lessons.VARIABLE, "television")
    with pytest.raises(sk.SkaldError, match="must be one of"):
        experiments.lesson_data()


def test_simulated_captions_say_so_and_tell_less_the_noisier_they_are(tasks):
    clear, noisy = (experiments.with_simulated_captions(tasks, noise=noise) for noise in [0, 1000])
    assert clear.data.name.endswith("simulated captions")
    assert experiments.outcomes(clear, experiments.Method())["R@1"].mean() == 1
    assert experiments.outcomes(noisy, experiments.Method())["R@1"].mean() < 0.4
    with pytest.raises(sk.SkaldError, match="stock, own or easy"):
        experiments.with_simulated_captions(clear)


def test_a_threshold_slider_changes_what_is_dropped_drawn_and_pictured(sample_library):
    sliders = widgets.CurationSliders(sample_library)
    takes = sample_library.shots.groupby("take").agg({"path": "first", "start_s": "min", "end_s": "max"})
    takes = takes[takes.duplicated("path", keep=False)]  # videos of a single take go first
    under_2, under_2_5 = ((takes["end_s"] - takes["start_s"] < limit_s).sum() for limit_s in (2, 2.5))
    assert 0 < under_2 < under_2_5
    assert f"short: {under_2} takes" in sliders.gallery.value
    sliders.sliders["shortest_s"].value = 2.5
    assert f"short: {under_2_5} takes" in sliders.gallery.value
    assert sliders.curation.report.equals(experiments.curate(sample_library, shortest_s=2.5).report)
    short = sliders.drawing.figure.axes[2]
    passing, dropped, _ = (dots.get_offsets()[:, 0] for dots in short.collections)
    assert len(dropped) == under_2_5
    assert dropped.max() < short.lines[0].get_xdata()[0] == 2.5 <= passing.min()

    sliders.sliders["fewest_takes"].value = 10
    assert sliders.error is None
    assert "kept: 0 takes" in sliders.still()


def test_live_curves_update_one_output_and_end_on_every_step(monkeypatch):
    shown = []

    class Output:
        update = staticmethod(shown.append)

    outputs = iter([Output])
    monkeypatch.setattr(live, "display", lambda figure, display_id: shown.append(figure) or next(outputs))
    curves = widgets.LiveCurves()
    for step, loss in enumerate([0.9, 0.5, 0.2], 1):
        assert curves(Progress("contrastive", step, 3, {"loss": loss, "nce": loss})) is None
    first, last = shown[0].axes[0], shown[-1].axes[0]
    assert first.get_xlim() == (0, 3)
    assert last.lines[1].get_xydata().tolist() == [[1, 0.9], [2, 0.5], [3, 0.2]]


def dots(figure, colour):
    """The (position, rank) of each sequence that is drawn in `colour`."""
    lines = [line for line in figure.axes[0].lines if len(line.get_xdata()) == 1]
    return sorted(tuple(line.get_xydata()[0]) for line in lines if line.get_color() == colour)


def test_the_beam_is_drawn_as_it_was_searched():
    bonus = torch.tensor([[2.0, 0.0], [0.0, 1.0], [0.5, 0.0]])  # alike shots, so that the bonus decides
    viewer = widgets.BeamViewer(
        NeighbourCosine(), torch.ones(3, 2, 4), beam_size=3, text=bonus, truth=[0, 0, 1]
    )
    assert viewer.result.beam.tolist() == [[0, 1, 0], [0, 1, 1], [0, 0, 0]]
    figure = viewer.drawing.figure
    assert dots(figure, BEST) == [(0, 1), (1, 1), (2, 1)]
    assert dots(figure, ALIVE) == [(1, 2), (2, 2), (2, 3)]
    assert dots(figure, PRUNED) == [(0, 2), (1, 3), (1, 4)]
    assert dots(figure, "none") == [(0, 1), (1, 2)]  # the truth's rings end where it was pruned

    viewer.next.click()
    assert dots(viewer.drawing.figure, ALIVE) == [(0, 2)]
    viewer.beam_size.value, viewer.text_weight.value = 1, 0
    assert viewer.result.beam.tolist() == [[0, 0, 0]]
    with pytest.raises(sk.SkaldError, match="history=True"):
        plots.beam(sk.beam_search(NeighbourCosine(), torch.ones(3, 2, 4)))


def test_bars_show_each_methods_value_under_its_name_as_text(tasks):
    table = experiments.evaluate(tasks, {r"$\mine$": NeighbourCosine()}, baselines=["random"])
    figure = plots.methods(table, "IoU")
    assert [bar.get_width() for bar in figure.axes[0].patches] == table.query(
        "metric == 'IoU'"
    ).value.tolist()
    assert figure.png()
    with pytest.raises(sk.SkaldError, match="R@1"):
        plots.methods(table, "recall")
    with pytest.raises(sk.SkaldError, match="would overlap"):
        plots.methods(pd.concat([table, table]))


def test_a_sweep_keeps_this_run_the_stored_one_and_the_paper_on_axes_of_their_own(tasks):
    results = experiments.sweep(tasks, NeighbourCosine(), beam_size=[20, 1])
    stored = results.assign(
        scorer="ours", ablation="beam_size", setting=results.beam_size.map("{:.1f}".format)
    )
    ours, kept, papers = plots.sweep(results, "beam_size", stored=stored.assign(value=0.5), paper=True).axes
    assert list(ours.lines[0].get_ydata()) == results.query("metric == 'IoU'").value.tolist()[::-1]
    assert list(kept.lines[0].get_ydata()) == [0.5, 0.5]
    assert [label.get_text() for label in kept.get_xticklabels()] == ["20", "1"]
    assert [bar.get_height() for bar in papers.patches] == list(PAPER["beam_size"].values())
    assert not ours.patches
    assert plots.sweep(None, "beam_size", stored=stored).axes[0].get_title().startswith("Stored")
    assert not papers.get_shared_y_axes().joined(ours, papers)


def test_lengths_distributions_and_sequences_show_what_they_are_given():
    table = pd.DataFrame({"length": [3, 6], "replaced": 0, "value": [4, 2], "low": 1, "high": 5, "data": "x"})
    assert list(plots.by_length({"a": table}).axes[0].lines[0].get_ydata()) == [4, 2]
    heap = plots.distributions({"a": {"b": [0, 1, 1, 1]}}, "score").axes[0].collections[0]
    assert heap.get_paths()[0].vertices[:, 1].max() == 3
    black = np.zeros((2, 2, 3), np.uint8)
    cells = plots.sequences({"a": [black, black], "b": [black]}, marked=[("a", 1)]).axes
    assert [len(each.images) for each in cells] == [1, 1, 1, 0]
    assert [each.spines["top"].get_visible() for each in cells] == [False, True, False, False]


def test_a_sweep_of_two_settings_has_a_line_for_each_value_of_the_other(tasks):
    results = experiments.sweep(tasks, NeighbourCosine(), beam_size=[1, 20], exhaustive_start=[1, 3])
    [axes] = plots.sweep(results, "beam_size", stored=results.assign(ablation="another")).axes
    lines = {bars.get_label(): list(bars[0].get_ydata()) for bars in axes.containers}
    rows = results.query("metric == 'IoU'").groupby("exhaustive_start")
    assert lines == {f"easy tasks, exhaustive start {start}": own.value.tolist() for start, own in rows}


def test_the_filters_draw_a_dot_for_each_take_that_they_count(sample_library):
    curation = experiments.curate(sample_library, least_motion=0.01)
    drawn = [
        len(axes.collections[1].get_offsets()) for axes in plots.filters(curation, least_motion=0.01).axes
    ]
    assert drawn == curation.report.dropped.tolist()


def test_the_viewer_shows_scores_and_sentences_and_no_legend_covers_data():
    fits = torch.tensor([[2.0, 0.0], [0.0, 1.0]])
    viewer = widgets.BeamViewer(NeighbourCosine(), torch.ones(2, 2, 4), text=fits, sentences=["One $", "Two"])
    beam, heaps = viewer.drawing.figure, plots.distributions({"a": {"b": [0, 1], "c": [1, 2]}}, "score")
    assert {"One \\$", "Two", "7.00", "1.00"} <= {text.get_text() for text in beam.findobj(Text)}
    for figure in [beam, heaps]:
        figure.png()
        [legend] = figure.findobj(Legend)
        assert not legend.get_window_extent().overlaps(figure.axes[0].get_window_extent())


def test_an_exercise_gives_a_verdict_and_a_wrong_build_fails(capsys):
    @lessons.exercise
    def check(answer):
        if answer() != 2:
            raise AssertionError("count again.")  # pytest would reword an assert

    def unanswered():
        raise NotImplementedError

    for answer in [..., unanswered, lambda: 1, lambda: 2]:
        check(answer)
    assert capsys.readouterr().out.splitlines() == ["Not answered yet."] * 2 + [
        "Not yet: count again.",
        "Correct.",
    ]
    with pytest.raises(AssertionError, match="not close"):
        lessons.agrees("Mine", [1, 2], [1, 2.01])
