"""The lines of one section of the script, as they are written."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np

from regsel_desktop.arrays import Ints
from regsel_desktop.data.dataset import Dataset
from regsel_desktop.data.expressions.nodes import Name, Node
from regsel_desktop.data.expressions.parser import parse_expression
from regsel_desktop.design.formula import Formula, read_formula
from regsel_desktop.design.frame import Frame, build_frame
from regsel_desktop.export.r.spelling import Cells, Speller, string, vector
from regsel_desktop.progress import Progress
from regsel_desktop.results.record import Record
from regsel_desktop.results.tables import Row


@dataclass
class Checks:
    """In the script, `d` is the section's rows and `m` its model."""

    title: str
    speller: Speller
    progress: Progress
    lines: list[str] = field(default_factory=list)
    unchecked: list[str] = field(default_factory=list)
    new: Cells | None = None  # the rows to predict
    frame: Frame = field(init=False)

    @property
    def data(self) -> Dataset:
        return self.speller.data

    def use_rows(self, formulas: Sequence[Formula], weights: str | None, also: Sequence[Node] = ()) -> None:
        self.frame = build_frame(self.data, formulas, weights, also)
        self.speller.use(self.frame)

    def use_record(self, record: Record, weights: str | None) -> dict[str, Formula]:
        """Take the rows that an analysis used, and give the models that it fitted."""
        self.use_rows([], weights, [parse_expression(text) for text in record.variables])
        return {part: read_formula(text, self.data) for part, text in record.models.items()}

    def use_model(self, text: str, weights: str | None) -> Formula:
        formula = read_formula(text, self.data)
        self.use_rows([formula], weights)
        self.say(f"m <- {self.lm(formula)}")
        return formula

    def rows_line(self, held: Ints) -> str:
        others = np.setdiff1d(held, self.frame.rows) + 1
        return f"d <- droplevels(data{f'[!data$.row %in% {vector(others.tolist())}, ]' * bool(len(others))})"

    def lm(self, formula: Formula) -> str:
        weights = self.frame.weights_name
        weighted = f", weights = as.numeric({self.speller.column(Name(weights))})" if weights else ""
        return f"lm({self.speller.formula(formula)}, d{weighted})"

    def list_models(self, formulas: Iterable[Formula | object]) -> None:
        """Formulas, or their texts from a table."""
        read = (each if isinstance(each, Formula) else read_formula(str(each), self.data) for each in formulas)
        self.say("models <- list(\n  " + ",\n  ".join(map(self.lm, read)) + "\n)")

    def say(self, *lines: str) -> None:
        self.progress.check()
        self.lines += lines

    def check(self, what: str, in_r: str, rows: Sequence[Row], keys: str, within: float = 0) -> None:
        """`in_r` gives a list or a table that has each of the keys."""
        if rows:
            columns = "".join(f",\n  {key} = {vector(row.get(key) for row in rows)}" for key in keys.split())
            self.say(f"check(.what = {string(what)}, .r = {in_r}{f', .within = {within}' * bool(within)}{columns})")
