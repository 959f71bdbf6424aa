import pytest

import skaldkit as sk
from skaldkit.cmve import names
from skaldkit.cmve.names import Names

JANE, JOHN = "Jane Doe", "John Roe"
KNOWN = Names([JANE, JOHN, "Ms Doe", "Person A", "Person B", "José O'Neil-Díaz", "Rose Hill"])


@pytest.mark.parametrize(
    ("sentence", "subjects", "objects", "after_prepositions"),
    [
        ("Jane Doe opens the bridge.", [JANE], [], []),
        ("Doe opens the bridge.", [JANE], [], []),
        ("Ms Doe thanks Mr. Roe.", [JANE], [JOHN], []),
        ("Ms. Doe stood with Senator Roe.", [JANE], [], [JOHN]),
        ("Jane Doe and John Roe cut the ribbon.", [JANE, JOHN], [], []),
        ("The crowd cheers Jane Doe and John Roe.", [], [JANE, JOHN], []),
        ("We walk with Doe, Roe and a dog.", [], [], [JANE, JOHN]),
        ("Doe supporters cheered.", [JANE], [], []),
        ("The mayor, Jane Q. Doe, spoke.", [JANE], [], []),
        ("Jane Doe's speech was praised by Roe.", [JANE], [], [JOHN]),
        ("Person A greets Person B.", ["Person A"], ["Person B"], []),
        ("Jose O'Neil-Diaz sings.", ["José O'Neil-Díaz"], [], []),
        ("John Doe waves.", [], [], []),
        ("Jane Smith waves.", [], [], []),
        ("A doe runs down Doe Street.", [], [], []),
        ("Rose petals fall.", [], [], []),
        ("A person walks.", [], [], []),
    ],
)
def test_roles(sentence, subjects, objects, after_prepositions):
    assert KNOWN.roles([sentence]) == [[*map(set, [subjects, objects, after_prepositions, [], [], []])]]


def test_the_last_three_roles_are_those_of_the_sentence_before():
    _, second, third = KNOWN.roles(["Jane Doe meets John Roe.", "Rain falls.", "It stops."])
    assert second == [set(), set(), set(), {JANE}, {JOHN}, set()]
    assert not any(third)


def test_spellings_of_a_name_are_one_person():
    assert {KNOWN.one(name) for name in ["Doe", "Ms Doe", "Dr. Jane Doe", "jane doe"]} == {JANE}


def test_a_shared_surname_means_whoever_was_named_last():
    family = Names([JANE, "John Doe"])
    assert family.roles(["John Doe arrives.", "Doe sits down."])[1][0] == {"John Doe"}
    with pytest.warns(sk.SkaldWarning, match="Jane Doe or John Doe"):
        assert not any(family.roles(["Doe sits down."])[0])


def test_the_parser_is_needed_only_when_somebody_is_named(monkeypatch, tmp_path):
    monkeypatch.setattr(names, "_parser", names._parser.__wrapped__)
    monkeypatch.setenv("SKALDKIT_PARSER", str(tmp_path / "absent"))
    assert not any(KNOWN.roles(["A rocket lifts off."])[0])
    with pytest.raises(sk.SkaldError, match="spacy download"):
        KNOWN.roles(["Jane Doe speaks."])
