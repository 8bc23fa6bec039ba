"""Changes to a project's settings are checked."""

import pytest

from regsel_desktop.analyses.catalogue import analysis_named
from regsel_desktop.messages import Refusal
from regsel_desktop.project import state
from regsel_desktop.project.requests import with_options
from regsel_desktop.project.state import KeptModel, Outline, Settings


@pytest.mark.parametrize(
    ("record", "changes"),
    [(Settings, state.SettingsChanges), (KeptModel, state.KeptModelChanges), (Outline, state.OutlineChanges)],
)
def test_mypy_is_told_of_every_field(record, changes):
    assert list(changes.__annotations__) == list(record.model_fields)


@pytest.mark.parametrize(
    ("changes", "words"),
    [({"level": 95}, "Level: input should be less than 1"), ({"se": "HC9"}, "Se: "), ({"wieghts": "w"}, "Wieghts: ")],
)
def test_a_change_that_could_not_be_opened_again_is_refused(changes, words):
    with pytest.raises(Refusal, match=words):
        Settings().but(**changes)


def test_a_common_option_changes_for_all_and_another_is_stored_as_json():
    settings = with_options(Settings(), analysis_named("hypothesis"), se="HC3", zero=("x1", "x2"))
    assert settings == Settings(se="HC3", options={"hypothesis": {"zero": ["x1", "x2"]}})
