import pytest

import skaldkit as sk
from skaldkit.errors import FileError, OptionError
from skaldkit.experiments import Study
from skaldkit.widgets import RatingForm

QUESTIONS = ["Smooth?", "Clear?"]


@pytest.fixture
def study(tmp_path):
    a, b, c = (sk.Edit.from_cuts([(sk.sample.footage / "street.mp4", at, at + 0.2)]) for at in range(3))
    return Study.rating(tmp_path, {"a": a, "b": b}, golden={"c": c}, questions=QUESTIONS, size=(64, 36))


def click(form, question, rating):
    form.choices[0, question][rating - 1].click()


def test_answers_are_saved_as_given_and_a_rater_resumes(study):
    order = [item.video for (item,) in study.design.trials("ada")]
    form = RatingForm(study, "Ada")
    assert form.screens[0].video == study.video(order[0]).read_bytes()
    click(form, "Smooth?", 2)
    assert form.next.disabled
    click(form, "Clear?", 4)
    form.next.click()
    form.next.click()  # a double click skips nothing
    click(form, "Smooth?", 5)
    assert study.given("ada") == {(order[0], "Smooth?"): 2, (order[0], "Clear?"): 4, (order[1], "Smooth?"): 5}

    again = RatingForm(study.folder, " ADA ")
    assert again.screens[0].video == study.video(order[1]).read_bytes()
    assert [button.button_style for button in again.choices[0, "Smooth?"]] == [""] * 4 + ["primary"]
    again.back.click()
    click(again, "Smooth?", 3)
    assert study.given("ada")[order[0], "Smooth?"] == 3
    assert len(study.answers()) == 3


def test_a_rater_needs_a_name_and_an_unsaved_answer_does_not_look_given(study):
    form = RatingForm(study)
    form.start.click()
    assert isinstance(form.error, OptionError)
    form.name.value = "Ada"
    form.start.click()
    (study.folder / "answers").write_text("in the way")
    click(form, "Smooth?", 1)
    assert isinstance(form.error, FileError)
    assert form.choices[0, "Smooth?"][0].button_style == ""
