"""A formula pasted from Excel is answered with RegSel's spelling."""

import pytest

from regsel_desktop.data.steps import Derive, Filter
from regsel_desktop.design.formula import read_formula
from regsel_desktop.messages import Refusal
from tests.support import dataset

DATA = dataset(Price=[1, 2], Area=[3, 4])


@pytest.mark.parametrize(
    ("pasted", "spelling"),
    [
        ('=IF(A2>5,"big","small")', 'ifelse(A2 > 5, "big", "small")  with a column\'s name in place of A2.'),
        ("=[@Price]/[@Area]", "Price / Area"),
        ("=LN(Sales[@[Lot size]])*5%", "log(`Lot size`) * 0.05"),
        (
            '=IF(AND(Price<>2;OR(Area=1;Area<=-3));"a ""b""";0)',
            r'ifelse((Price != 2 & (Area == 1 | Area <= -3)), "a \"b\"", 0)',
        ),
        ("=LOG(Price)+POWER(Area+1,2)", "log10(Price) + ((Area + 1)^2)"),
        ("IF(Price = 1, 2, 3)", "ifelse(Price == 1, 2, 3)"),
        ("Price <> 1", "Price != 1"),
    ],
)
def test_the_hint_gives_the_spelling(pasted, spelling):
    for step in (Derive(name="new", expression=pasted), Filter(condition=pasted)):
        with pytest.raises(Refusal) as refusal:
            step.apply(DATA)
        assert str(refusal.value) == f"This looks like Excel. In RegSel, write: {spelling}"


@pytest.mark.parametrize(
    ("pasted", "words"),
    [
        ('=A2&" "&B2', "In Excel & joins text"),
        ("=VLOOKUP(A2,B:C,2)", "nothing like VLOOKUP"),
        ("Price ~ LN([@Area])", r"write: Price ~ log\(Area\) .* inside I\(\)"),
        ("Price ~ $", "is not expected here"),
    ],
)
def test_the_formula_line_gets_hints_too(pasted, words):
    with pytest.raises(Refusal, match=words):
        read_formula(pasted, DATA)
