import warnings

import ipywidgets as ui

import skaldkit as sk
from skaldkit.errors import OptionError
from skaldkit.widgets import Panel


def raising(error):
    def action():
        raise error

    return action


def test_a_users_mistake_shows_as_text_without_a_traceback_until_the_next_action():
    panel = Panel()
    panel.button("", raising(OptionError("<b>k</b> is wrong"))).click()
    assert "&lt;b&gt;k&lt;/b&gt; is wrong" in panel.status.value
    assert "Traceback" not in panel.status.value
    panel.button("", lambda: None, busy="Working").click()
    assert (panel.error, panel.status.value) == (None, "")


def test_a_bug_shows_with_its_traceback():
    panel = Panel()
    panel.watch(ui.IntSlider(), raising(KeyError("lost"))).value = 3
    assert isinstance(panel.error, KeyError)
    assert "KeyError" in panel.status.value
    assert "in action" in panel.status.value


def test_the_status_line_shows_the_wait_and_then_any_warning():
    panel, seen = Panel(), []

    def action():
        seen.append(panel.status.value)
        warnings.warn("not English", sk.SkaldWarning, stacklevel=1)

    panel.button("", action, busy="Working").click()
    assert "Working" in seen[0]
    assert "not English" in panel.status.value
    assert "Working" not in panel.status.value


def test_a_control_moved_quietly_calls_nothing():
    panel, calls = Panel(), []
    slider = panel.watch(ui.IntSlider(), lambda: calls.append(slider.value))
    with panel.quietly():
        slider.value = 1
    slider.value = 2
    assert calls == [2]
