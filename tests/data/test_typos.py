"""Which levels the checks offer to merge."""

import pytest

from regsel_desktop.data.hints import likely_mistakes
from tests.support import dataset, example


def suggestions(data):
    return [hint.message for hint in likely_mistakes(data) if hint.code == "levels-spelling"]


def test_the_codes_of_ames_are_not_typos():
    assert not suggestions(example("ames").data)


@pytest.mark.parametrize(
    ("usual", "rare"),
    [
        ("Female", "Femael"),
        ("Female", "Femal"),
        ("Female", "Femalr"),
        ("male", "mole"),
        ("North", "Norrth"),
        ("LONDON", "LONDN"),
        ("New York", "New Yrok"),
        ("New York", "Newyork"),
        ("NoRidge", "NoRigde"),
        ("Ward 7 east", "Ward 7 eats"),
    ],
)
def test_a_slip_is_found(usual, rare):
    message = f'In g, "{usual}" and "{rare}" differ only in spelling.'
    assert suggestions(dataset(g=[usual] * 20 + [rare])) == [message]


@pytest.mark.parametrize(
    ("usual", "rare"),
    [("GASA", "GASW"), ("Iran", "Iraq"), ("GroupA", "GroupB"), ("type_a", "type_b"), ("Phase II", "Phase III")],
)
def test_a_code_is_left_alone(usual, rare):
    assert not suggestions(dataset(g=[usual] * 20 + [rare]))
