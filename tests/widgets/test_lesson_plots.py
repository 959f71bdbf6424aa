import numpy as np
import pandas as pd
import pytest

import skaldkit as sk
from skaldkit import experiments
from skaldkit.widgets import plots


def test_the_timeline_has_a_bar_at_each_shots_time(sample_library):
    shots = sample_library.select(folder=sk.sample.footage / "street.mp4")
    bars = plots.timeline(sample_library, shots).axes[0].patches
    assert [bar.get_x() for bar in bars] == pytest.approx(shots["start_s"].tolist())
    assert [bar.get_x() + bar.get_width() for bar in bars] == pytest.approx(shots["end_s"].tolist())


def test_cosines_and_cuts_show_their_values(sample_library):
    figure = plots.cosines({"raw": np.array([[1, 0], [0.6, 0.8]])}, [r"$\broken$", "b"])
    assert np.allclose(figure.axes[0].images[0].get_array(), [[1, 0.6], [0.6, 1]])
    assert figure.png().startswith(b"\x89PNG")
    edit = sk.assemble(sample_library, "A rocket. A rabbit. A city.")
    heights = [bar.get_height() for bar in plots.cut_coherence(edit).axes[0].patches]
    assert heights[1:] == pytest.approx([clip.coherence for clip in edit.timeline[1:]])


def test_study_plots_show_the_analysis_and_keep_names_as_text():
    design = experiments.Design.side_by_side({topic: [r"$\a$", "b"] for topic in "xy"}, golden=1)
    answers = experiments.simulated_answers(design, {item.video: 3 for item in design.items}, raters=6)
    cleaned = experiments.clean_ratings(answers)
    shares = experiments.preferences(cleaned)
    figures = [
        plots.preference_shares(shares),
        plots.rater_grid(answers, cleaned),
        plots.editors_by_topic(cleaned),
    ]
    assert [bar.get_width() for bar in figures[0].axes[0].patches] == shares["share"].tolist()
    assert figures[1].axes[0].images[0].get_array().sum() == answers["rating"].sum()
    assert all(figure.png() for figure in figures)
    points = plots.predicted_ratings(pd.Series([1, 4]), {"mean": 2.5}).axes[0].collections[0].get_offsets()
    assert points.tolist() == [[1, 2.5], [4, 2.5]]
