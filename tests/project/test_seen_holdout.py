"""A holdout that is drawn after a search is no fair test of the model that the search chose."""

from dataclasses import replace

import pytest

from regsel_desktop.analyses.catalogue import analysis_named
from regsel_desktop.data import steps
from regsel_desktop.export.report.methods import methods_chapter
from regsel_desktop.progress import Progress
from regsel_desktop.project import structure
from regsel_desktop.project.choosing import keep_model, use_model
from regsel_desktop.project.requests import request_for
from tests.export.support import source_for
from tests.project.test_structure import edited, with_step
from tests.support import example, notices

OPTIONS = {"validate": {"rivals": [], "folds": 3}, "build": {"column": "Revenue"}}
SHARE = steps.HoldOut(share=0.25)


def run(project, name):
    return request_for(project, analysis_named(name)).run(Progress())


def pups(*given):
    return example("ratpup", formula="weight ~ sex + Lsize + Treatment", steps=given, options=OPTIONS)


def searched(project):
    return edited(project, use_model, "weight ~ sex + Lsize", run(project, "stepwise"))


def warnings(project):
    return [notices(run(project, name)).get("holdout-seen") for name in ("validate", "predict", "findings")]


def test_new_groups_draw_rows_that_the_search_has_seen():
    before = searched(pups(SHARE))
    assert warnings(before) == [None] * 3
    after = edited(before, structure.set_groups, "Litter")
    assert (after.data.sealed & before.data.available).any()
    in_validate, in_predict, in_summary = warnings(after)
    assert in_validate.startswith("The search that chose Fitted model came before the present holdout was drawn")
    assert in_predict == in_summary
    assert in_summary.startswith("The search that chose this model came before")
    methods = str(methods_chapter(source_for(after), ["fit"]))
    assert "drawn after the search that chose the model" in methods
    assert "in no fit or search" not in methods
    assert warnings(edited(after, structure.set_groups, None)) == [None] * 3
    assert warnings(searched(after)) == [None] * 3


@pytest.mark.parametrize("given", [(), (steps.HoldOut(share=0.25, seed=2),)])
def test_a_kept_model_remembers_what_was_sealed_from_its_search(given):
    project = pups(*given)
    project = edited(project, keep_model, "weight ~ sex", run(project, "stepwise"))
    redrawn = with_step(replace(project, settings=project.settings.but(steps=())), SHARE)
    in_validate, in_predict, _ = warnings(redrawn)
    assert "chose Model 1 came before" in in_validate
    assert in_predict is None
    used = edited(redrawn, use_model, "weight ~ sex", None)
    renamed = with_step(used, steps.Rename(column="weight", name="grams"))
    assert "holdout-seen" in notices(run(renamed, "predict"))


def test_build_sets_time_and_is_clean_once_it_is_run_again():
    def built(project):
        result = run(project, "build")
        return edited(project, use_model, result.selection.formula, result)

    first = built(example("sales", formula="Revenue ~ 1", steps=(SHARE,), options=OPTIONS))
    assert first.data.holdout.description.startswith("the last")
    assert "holdout-seen" in notices(run(first, "findings"))
    assert "holdout-seen" not in notices(run(built(first), "findings"))
