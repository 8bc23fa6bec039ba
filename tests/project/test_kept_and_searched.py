"""Which models count as one, which descend from a search, and what saving a command leaves alone."""

import pytest

from regsel_desktop.analyses.catalogue import analysis_named
from regsel_desktop.project.requests import request_for
from regsel_desktop.project.state import KeptModel
from tests.support import example


def compared(project):
    return request_for(project, analysis_named("compare")).options.names


def test_models_that_only_look_alike_are_both_compared():
    kept = KeptModel(name="Kept", formula="y ~ I(x1 + x4) + I(x3 + x2)")
    assert compared(example("cement", formula="y ~ I(x1 + x2) + I(x3 + x4)", kept=[kept])) == ("Kept", "Model 1")


@pytest.mark.parametrize("current", ["y ~ x2*x1", "y ~ x1:x2 + x2 + x1", "y ~ (x1 + x2)^2", "y~x2+x1+x2:x1+x3-x3"])
def test_one_model_written_in_two_ways_is_compared_once(current):
    kept = KeptModel(name="Kept", formula="y ~ x1 + x2 + x1:x2")
    assert compared(example("cement", formula=current, kept=[kept])) == ("Kept",)


@pytest.mark.parametrize("current", ["y ~ 0 + x1", "y ~ x1 + offset(x2)", "log(y) ~ x1"])
def test_an_intercept_an_offset_or_a_response_makes_another_model(current):
    kept = KeptModel(name="Kept", formula="y ~ x1")
    assert compared(example("cement", formula=current, kept=[kept])) == ("Kept", "Model 1")
