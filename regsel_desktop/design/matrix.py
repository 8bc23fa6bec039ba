"""The design matrix, made a block of rows at a time and reduced once for each set of rows."""

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from regsel_desktop.arrays import Flags, Floats, Ints
from regsel_desktop.design.coding import (
    CONSTANT,
    Contrasts,
    Part,
    Regressor,
    model_contrasts,
    regressors_of,
    response_of,
)
from regsel_desktop.design.formula import Formula
from regsel_desktop.design.frame import Frame, parts_of
from regsel_desktop.engine.linear.problem import Problem
from regsel_desktop.engine.linear.reduction import Reduction, reduce_rows
from regsel_desktop.progress import Progress

REDUCTIONS_KEPT = 6


def fill(frame: Frame, regressors: Sequence[Regressor], block: slice, out: Floats) -> None:
    """Write some of the used rows of the regressors into the columns of `out`."""
    picked: dict[tuple[str, int], Floats] = {}

    def cells(variable: str, index: int = 0) -> Floats:
        if (variable, index) not in picked:
            picked[variable, index] = frame.pick(parts_of(frame.variables[variable])[index].values, block)
        return picked[variable, index]

    def values(part: Part) -> Floats | Flags:
        if part.use == "value":
            return cells(part.variable, part.index)
        indicator: Flags = cells(part.variable) == part.index
        return indicator if part.less_level is None else indicator * 1.0 - (cells(part.variable) == part.less_level)

    for column, regressor in zip(out.T, regressors, strict=True):
        column[:] = values(regressor.parts[0]) if regressor.parts else 1
        for part in regressor.parts[1:]:
            column *= values(part)
        for offset in regressor.offsets:
            column -= cells(offset)


def matrix(frame: Frame, regressors: Sequence[Regressor], block: slice = slice(None)) -> Floats:
    out = np.empty((len(frame.rows[block]), len(regressors)), order="F")
    fill(frame, regressors, block, out)
    return out


@dataclass(frozen=True, eq=False)
class Reduced:
    """A reduction whose columns are found by regressor."""

    reduction: Reduction
    place: dict[Regressor, int]
    rows: Ints
    weights_name: str | None

    def places(self, regressors: Sequence[Regressor]) -> list[int]:
        return [self.place[regressor] for regressor in regressors]

    def serves(self, frame: Frame, regressors: Sequence[Regressor]) -> bool:
        return (
            self.weights_name == frame.weights_name
            and all(regressor in self.place for regressor in regressors)
            and (self.rows is frame.rows or np.array_equal(self.rows, frame.rows))
        )


def reduce(frame: Frame, regressors: Sequence[Regressor], progress: Progress) -> Reduced:
    """Dropping a term, or asking another question of the same model, does not read the rows again."""
    recent = frame.data.remember("reductions", lambda: deque[Reduced](maxlen=REDUCTIONS_KEPT))
    for reduced in recent.copy():
        if reduced.serves(frame, regressors):
            return reduced
    distinct = list(dict.fromkeys(regressor for regressor in regressors if regressor != CONSTANT))
    reduction = reduce_rows(
        lambda block, out: fill(frame, distinct, block, out), frame.n, len(distinct), frame.weights, progress
    )
    place = {regressor: index for index, regressor in enumerate([*distinct, CONSTANT])}
    reduced = Reduced(reduction.with_constant(), place, frame.rows, frame.weights_name)
    recent.appendleft(reduced)
    return reduced


@dataclass(frozen=True, eq=False)
class Design:
    """A formula's columns on a frame. The intercept is not among `regressors`."""

    formula: Formula
    frame: Frame
    regressors: tuple[Regressor, ...]
    term_of: Ints

    @cached_property
    def response(self) -> Regressor:
        return response_of(self.formula)

    @property
    def columns(self) -> list[Regressor]:
        """The regressors, then the response."""
        return [*self.regressors, self.response]

    @property
    def coefficients(self) -> list[Regressor]:
        """The intercept, if there is one, then the regressors."""
        return [CONSTANT, *self.regressors] if self.formula.intercept else list(self.regressors)

    def problem(self, progress: Progress) -> Problem:
        reduced = reduce(self.frame, self.columns, progress)
        *columns, response = reduced.places(self.columns)
        return reduced.reduction.problem(columns, response, self.term_of, self.formula.intercept)


def build_design(
    formula: Formula, frame: Frame, contrasts: Contrasts | None = None, sum_to_zero: bool = False
) -> Design:
    coded = regressors_of(
        formula, frame, model_contrasts(formula, frame) if contrasts is None else contrasts, sum_to_zero
    )
    term_of = np.repeat(np.arange(len(coded)), np.array([len(term) for term in coded], dtype=np.int64))
    return Design(formula, frame, tuple(regressor for term in coded for regressor in term), term_of)
