import pytest

import skaldkit as sk
from skaldkit.errors import FileError, OptionError
from skaldkit.experiments import Study
from skaldkit.experiments.studies.sitting import Sitting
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


def answer_all(form, rating=3):
    for question in QUESTIONS:
        click(form, question, rating)


def test_a_late_click_belongs_to_the_page_and_the_rater_that_it_was_made_on(study):
    first, second, _ = (item.video for (item,) in study.design.trials("ada"))
    form = RatingForm(study, "Ada")
    answer_all(form)
    seen, forward = form.choices, form.next
    forward.click()
    seen[0, "Smooth?"][4].click()
    assert study.given("ada") == {(first, "Smooth?"): 5, (first, "Clear?"): 3}
    assert not any(button.button_style for button in form.choices[0, "Smooth?"])

    seen = form.choices
    form.next_rater.click()
    assert form.name.value == ""
    form.name.value = "Bo"
    seen[0, "Clear?"][0].click()
    form.start.click()
    assert study.given("ada")[second, "Clear?"] == 1
    assert study.given("bo") == {}


def test_a_double_click_turns_one_page_even_where_the_next_is_answered(study):
    form = RatingForm(study, "Ada")
    for _ in range(2):
        answer_all(form)
        form.next.click()
    back = form.back
    back.click()
    back.click()
    assert form.screens[0].video == study.video(study.design.trials("ada")[1][0].video).read_bytes()


def test_a_finished_form_takes_no_more_changes(study):
    form = RatingForm(study, "Ada")
    for _ in range(3):
        answer_all(form)
        form.next.click()
    click(form, "Smooth?", 1)
    assert "Ada has finished" in form.status.value
    form.back.click()
    assert form.screens == RatingForm(study, "ada").screens == []
    assert set(study.given("ada").values()) == {3}


def test_no_trial_is_skipped(study):
    with pytest.raises(OptionError, match="between 0 and 0"):
        Sitting(study, "Ada").go(1)


def test_a_form_whose_study_was_replaced_saves_nothing(study):
    form = RatingForm(study, "Ada")
    other = sk.Edit.from_cuts([(sk.sample.footage / "rabbit.mp4", 0, 0.2)])
    new = Study.rating(study.folder, dict.fromkeys("abc", other), questions=QUESTIONS, size=(64, 36))
    click(form, "Smooth?", 2)
    assert "replaced after it was opened" in form.status.value
    assert new.answers().empty
    assert isinstance(RatingForm(study, "Bo").error, FileError)
