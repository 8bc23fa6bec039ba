"""Kept models, and which models descend from a search."""

import itertools

from regsel_desktop.data.dataset import Dataset
from regsel_desktop.design.formula import Formula, read_formula
from regsel_desktop.messages import Refusal
from regsel_desktop.project.state import KeptModel, Settings


def is_same_model(first: Formula, second: Formula) -> bool:
    """Whatever the order of their terms, and however each was written."""
    return (
        str(first.response) == str(second.response)
        and set(first.terms) == set(second.terms)
        and first.intercept == second.intercept
        and first.grouping == second.grouping
        and set(map(str, first.offsets)) == set(map(str, second.offsets))
    )


def find_kept(settings: Settings, model: Formula, data: Dataset) -> KeptModel | None:
    """The kept model that is this one, if any."""
    for kept in settings.kept:
        try:
            if is_same_model(read_formula(kept.formula, data), model):
                return kept
        except Refusal:
            continue
    return None


def keep(
    settings: Settings, model: Formula, data: Dataset, searched_rows: int | None, name: str | None = None
) -> Settings:
    """A model that is already kept is put back among those compared."""
    known = find_kept(settings, model, data)
    if known:
        changed = known.but(compared=True, name=name or known.name)
        return settings.but(kept=tuple(changed if kept is known else kept for kept in settings.kept))
    name = name or next_name(settings)
    added = KeptModel(name=name, formula=str(model), searched_rows=searched_rows)
    if searched_rows is not None:
        added = added.but(is_built=was_built(settings, model), sealed=sealed_in_search(settings, model))
    return settings.but(kept=(*settings.kept, added))


def next_name(settings: Settings) -> str:
    """The name of the next model to be kept, which the current one goes by until then."""
    taken = {kept.name for kept in settings.kept}
    numbered = (f"Model {number}" for number in itertools.count(1))
    return next(each for each in numbered if each not in taken)


def searched_rows_of(settings: Settings, model: Formula) -> int | None:
    """If the current model of this response descends from a search, the rows that the search used."""
    return next((settings.searched[name] for name in model.response.names() if name in settings.searched), None)


def with_searched_rows(settings: Settings, model: Formula, rows: int | None) -> Settings:
    """Note that the current model descends from a search of so many rows, or with None that it does not."""
    columns = set(model.response.names())
    searched = {name: count for name, count in settings.searched.items() if name not in columns}
    if rows is not None:
        searched |= dict.fromkeys(sorted(columns), rows)
    return settings.but(searched=searched)


def was_built(settings: Settings, model: Formula) -> bool:
    """Whether the search behind the current model of this response was Build a model."""
    return settings.built in set(model.response.names())


def with_built(settings: Settings, model: Formula, is_built: bool) -> Settings:
    """Note whether the current model descends from Build a model."""
    if is_built:
        return settings.but(built=next(model.response.names()))
    return settings.but(built=None) if was_built(settings, model) else settings


def sealed_in_search(settings: Settings, model: Formula) -> str | None:
    """The `sealed_digest` of the table that was searched for the current model of this response, if that is known."""
    return next((settings.sealed[name] for name in model.response.names() if name in settings.sealed), None)


def with_sealed(settings: Settings, model: Formula, digest: str | None) -> Settings:
    """Note which rows were sealed from the search behind the current model."""
    columns = set(model.response.names())
    sealed = {name: each for name, each in settings.sealed.items() if name not in columns}
    if digest is not None:
        sealed |= dict.fromkeys(sorted(columns), digest)
    return settings.but(sealed=sealed)


def saw_holdout(sealed: str | None, data: Dataset) -> bool:
    """Whether a search from which those rows were `sealed` may have used the rows that are held out now."""
    return sealed is not None and data.holdout is not None and sealed != data.holdout.digest
