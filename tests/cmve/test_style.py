import json
import pickle
from dataclasses import replace

import pytest
from hypothesis import given, strategies as st

import skaldkit as sk
from skaldkit.cmve import NEWS, Style
from skaldkit.widgets.style_plots import plot_style


def weights(count):
    return st.lists(st.floats(0, 1), min_size=count, max_size=count)


def test_the_default_has_the_papers_weights():
    assert Style().e_w == (0.60, 0.11, 0.06, 0.10, 0.06, 0.06)
    assert Style().s_w == (0.22, 0.31, 0.28, 0.19)


@given(st.builds(Style, weights(6), weights(4), st.floats(0, 20), st.floats(0.25, 60), st.text()))
def test_a_saved_style_comes_back(tmp_path_factory, style):
    assert Style.load(style.save(tmp_path_factory.getbasetemp() / "style.json")) == style


def test_the_mean_of_styles():
    mean = Style.mean(
        [Style(s_w=[1, 0, 0, 0], shot_length_s=1), Style(s_w=[0, 1, 0, 0], shot_length_s=4)], "x"
    )
    assert mean == Style(s_w=(0.5, 0.5, 0, 0), shot_length_s=2.5, name="x")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format": 2}, "Upgrade"),
        ({"kind": "scorer"}, "not a style"),
        ({"e_w": [1, 0]}, "6 weights"),
        ({"s_w": "abcd"}, "4 weights"),
        ({"s_w": [float("nan"), 0, 0, 0]}, "between 0 and 1"),
        ({"shot_length_s": "2 + 2"}, "must be a number"),
        ({"shot_length_s": 10**400}, "between"),
        ({"name": {"py/object": "os.getcwd"}}, "must be text"),
    ],
)
def test_a_faulty_style_is_refused(tmp_path, change, message):
    path = NEWS.save(tmp_path / "style.json")
    path.write_text(json.dumps(json.loads(path.read_text()) | change))
    with pytest.raises(sk.SkaldError, match=message):
        Style.load(path)


@pytest.mark.parametrize("protocol", [0, 5])
def test_loading_a_style_runs_no_code(tmp_path, protocol):
    class Touches:
        def __reduce__(self):
            return open, (str(tmp_path / "ran"), "w")

    (tmp_path / "style.json").write_bytes(pickle.dumps(Touches(), protocol))
    with pytest.raises(sk.SkaldError, match=r"not a style|not plain text"):
        Style.load(tmp_path / "style.json")
    assert not (tmp_path / "ran").exists()


def test_the_plot_sets_a_style_beside_the_news():
    style = replace(NEWS, s_w=(0.7, 0.1, 0.1, 0.1), name=r"<b>$\oops$")
    figure = plot_style(style)
    assert [tuple(bars.datavalues) for bars in figure.axes[1].containers] == [NEWS.s_w, style.s_w]
    assert figure.png().startswith(b"\x89PNG")
    assert "<b>" not in style._repr_html_()
