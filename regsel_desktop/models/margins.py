"""Average predictions with some variables set, worked out term by term so that no full grid is ever made.

A prediction is held as a row: a factor for every coefficient, and last the offset. Rows can be subtracted.
"""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from regsel_desktop.arrays import Flags, Floats, Ints
from regsel_desktop.data.column import Column
from regsel_desktop.data.dataset import Dataset
from regsel_desktop.data.lineage import Lineage
from regsel_desktop.design.formula import Formula
from regsel_desktop.design.matrix import Design, matrix
from regsel_desktop.engine.linear.reduction import row_blocks
from regsel_desktop.models.fit import Fit
from regsel_desktop.models.inference import Estimates
from regsel_desktop.models.prediction import model_rows
from regsel_desktop.models.separated import FirthFit
from regsel_desktop.models.variables import Variable, columns_in, variables_of

MAX_ROWS = 5000  # over which an interaction is averaged; beyond that they are sampled

# Values of equal length for some columns, which are known by their place among the lineage's origins.
Cells = Mapping[int, Floats]


@dataclass(frozen=True, eq=False)
class Cases:
    """What a prediction is averaged over."""

    cells: Cells
    weights: Floats  # they sum to 1


@dataclass(frozen=True, eq=False)
class Piece:
    """One term of a model, or its offsets."""

    design: Design  # of this piece alone
    places: Ints  # in a row

    @property
    def lineage(self) -> Lineage:
        return self.design.frame.data.lineage

    @cached_property
    def columns(self) -> dict[str, int]:
        """Those that it reads, with their places in the lineage."""
        names = columns_in(self.design.formula.variables[1:], self.design)
        return {name: self.lineage.current[name] for name in names}

    @cached_property
    def _sources(self) -> set[int]:
        return {source for place in self.columns.values() for source in _sources(self.lineage, place)}

    def follows(self, moved: Collection[int]) -> bool:
        """Whether it reads any of these columns, or one that is worked out from them."""
        return not self._sources.isdisjoint(moved)

    def other_inputs(self, moved: Collection[int]) -> list[int]:
        """The columns that it needs besides these."""
        inputs = set()
        waiting = set(self.columns.values())
        while waiting:
            place = waiting.pop()
            if _sources(self.lineage, place).isdisjoint(moved):
                inputs.add(place)
            elif place not in moved:
                waiting.update(self.lineage.origins[place].sources.values())
        return sorted(inputs)

    def averaged(self, settings: Cells, cases: Cases) -> Floats:
        """Its part of a row for each setting; NaN if it is undefined in any of the cases."""
        count = len(next(iter(settings.values())))
        size = len(cases.weights)
        parts = []
        for block in row_blocks(count, size * len(self.places)):
            cells = {place: np.repeat(values[block], size) for place, values in settings.items()}
            cells |= {place: np.tile(values, block.stop - block.start) for place, values in cases.cells.items()}
            parts.append(cases.weights @ self.values(cells).reshape(-1, size, len(self.places)))
        return np.concatenate(parts)

    def values(self, cells: Cells) -> Floats:
        """Its part of a row for each case; NaN where it is undefined."""
        new = Dataset({name: _worked_out(self.lineage, place, cells) for name, place in self.columns.items()}, "")
        rows = model_rows(self.design, new)
        if self.design.formula.offsets:
            return rows.offset()[:, None]
        values = np.full((new.row_count, len(self.places)), np.nan)
        values[rows.frame.rows] = matrix(rows.frame, self.design.regressors)
        return values


def _sources(lineage: Lineage, place: int) -> set[int]:
    """The column itself, and all that it is worked out from."""
    origin = lineage.origins[place]
    if origin.recipe is None:
        return {place}
    return {place}.union(*(_sources(lineage, source) for source in origin.sources.values()))


def _worked_out(lineage: Lineage, place: int, cells: Cells) -> Column:
    origin = lineage.origins[place]
    if place in cells:
        return replace(origin.column, values=cells[place])
    assert origin.recipe is not None
    return origin.recipe({name: _worked_out(lineage, source, cells) for name, source in origin.sources.items()})


@dataclass(frozen=True, eq=False)
class Margins:
    fit: Fit
    among: Flags | None = None  # the rows over which interactions are averaged, if not all that are used

    @cached_property
    def pieces(self) -> list[Piece]:
        design = self.fit.design
        formula = design.formula
        pieces = []
        for place, term in enumerate(formula.terms):
            own = np.flatnonzero(design.term_of == place)
            regressors = tuple(design.regressors[column] for column in own)
            alone = Design(Formula(formula.response, (term,)), design.frame, regressors, np.zeros_like(own))
            pieces.append(Piece(alone, own + int(formula.intercept)))
        if formula.offsets:
            alone = Design(replace(formula, terms=()), design.frame, (), np.empty(0, np.int64))
            pieces.append(Piece(alone, np.array([len(design.coefficients)])))
        return pieces

    @cached_property
    def centre(self) -> Floats:
        """The average of the rows used."""
        design = self.fit.design
        frame = design.frame
        offsets = (frame.values_of(offset) for offset in design.formula.offsets)
        offset = sum(np.average(values, weights=frame.weights) for values in offsets)
        reduced = self.fit.reduced
        return np.append(reduced.reduction.means[reduced.places(design.coefficients)], offset)

    def rows_at(self, settings: Cells) -> Floats:
        """For each setting, the average prediction if every row of the data had it, and were otherwise as it is."""
        self.fit.progress.check()
        rows = np.tile(self.centre, (len(next(iter(settings.values()))), 1))
        for piece in self.pieces:
            if piece.follows(settings):
                rows[:, piece.places] = piece.averaged(settings, self._observed(piece.other_inputs(settings)))
        return rows

    def variables_behind(self, places: Iterable[int]) -> list[Variable]:
        """Those that these columns stand for, each once. A column that is not in the model stands for itself."""
        design = self.fit.design
        found = (self._owners.get(place) or Variable(design, place, frozenset()) for place in dict.fromkeys(places))
        return list(dict.fromkeys(found))

    def partners(self, moved: Collection[int]) -> list[Variable]:
        """The other variables in the terms that hold any of these columns."""
        pieces = (piece for piece in self.pieces if piece.follows(moved))
        return self.variables_behind(place for piece in pieces for place in piece.other_inputs(moved))

    @cached_property
    def _owners(self) -> dict[int, Variable]:
        design = self.fit.design
        current = design.frame.data.lineage.current
        return {current[name]: each for each in variables_of(design, with_offsets=True) for name in each.members}

    def estimates(self, rows: Floats) -> Estimates:
        """On the model's scale. NaN where a row is not estimable."""
        combined = self.fit.combine_padded(rows[:, :-1])
        found = replace(combined, estimate=combined.estimate + rows[:, -1])
        return self.fit.with_profiles(found, rows[:, :-1]) if isinstance(self.fit, FirthFit) else found

    @cached_property
    def sample(self) -> Ints:
        """The places of the rows that are averaged over."""
        rows = np.arange(self.fit.n) if self.among is None else np.flatnonzero(self.among)
        if len(rows) <= MAX_ROWS:
            return rows
        # Evenly along the predictions, whose average a plain random draw would miss by enough to show.
        ranked = rows[np.argsort(self.fit.fitted[rows], kind="stable")]
        return np.asarray(ranked[((np.arange(MAX_ROWS) + 0.5) * len(rows) / MAX_ROWS).astype(np.int64)])

    def _observed(self, places: list[int]) -> Cases:
        """The combinations of these columns that occur, weighted as in the fit."""
        if not places:
            return Cases({}, np.ones(1))
        frame = self.fit.design.frame
        rows = frame.rows[self.sample]
        cells = np.column_stack([frame.data.lineage.origins[place].column.values[rows] for place in places])
        _, first, case_of = np.unique(np.nan_to_num(cells, nan=np.inf), return_index=True, return_inverse=True, axis=0)
        weights = np.bincount(case_of, None if frame.weights is None else frame.weights[self.sample])
        return Cases(dict(zip(places, cells[first].T, strict=True)), weights / weights.sum())
