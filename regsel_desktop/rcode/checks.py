"""The lines of one section of the script, as they are written."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np

from regsel_desktop.arrays import Ints
from regsel_desktop.data.column import Column
from regsel_desktop.data.dataset import Dataset
from regsel_desktop.data.expressions.nodes import Name, Node
from regsel_desktop.data.expressions.parser import parse_expression
from regsel_desktop.data.timeline import timeline_of
from regsel_desktop.design.formula import Formula, read_formula
from regsel_desktop.design.frame import Frame, build_frame
from regsel_desktop.design.grouping import Grouping
from regsel_desktop.design.matrix import build_design
from regsel_desktop.design.response import is_share, is_trials, outcomes_of
from regsel_desktop.messages import Notice, Refusal
from regsel_desktop.models.fitting import resolved, size_of
from regsel_desktop.models.responses import family_for
from regsel_desktop.models.spec import FamilyChoice, ModelSpec
from regsel_desktop.progress import Progress
from regsel_desktop.rcode.spelling import Cells, Speller, number, string, vector
from regsel_desktop.results.formatting import is_undefined
from regsel_desktop.results.record import Record
from regsel_desktop.results.tables import Row

TESTS = "std_error t z f chi2 p ci_low ci_high ratio_low ratio_high pi_low pi_high"
CRITERIA = "sigma loglik aic aicc bic cp step_aic r2 adj_r2"
# For each notice by which an analysis withholds values that R would print: their keys, and the reason.
WITHHELD = {
    "perfect-fit": (f"{TESTS} {CRITERIA}", "the fit is perfect"),
    "robust-leverage": (TESTS, "they rest on a row of leverage 1"),
    "lone-clusters": (TESTS, "they rest on a single group"),
    "too-few-clusters": ("f p", "the groups are too few for so large a test"),
    "full-leverage": ("standardized studentized cooks", "their rows have a leverage of 1"),
}


@dataclass
class Checks:
    """In the script, `d` is the section's rows and `m` its model."""

    title: str
    speller: Speller
    progress: Progress
    lines: list[str] = field(default_factory=list)
    unchecked: list[str] = field(default_factory=list)
    new: Cells | None = None  # the rows to predict
    withheld: dict[str, str] = field(default_factory=dict)  # why a key may be blank where R has a value
    skipped: set[str] = field(default_factory=set)  # keys that R has no way to give
    family: FamilyChoice = "gaussian"  # as the analysis was asked
    frame: Frame = field(init=False)
    spec: ModelSpec = field(init=False)  # resolved

    @property
    def data(self) -> Dataset:
        return self.speller.data

    def withhold(self, keys: str, reason: str) -> None:
        """Let these keys be blank in the checks that follow. The script lists such blanks as not checked."""
        self.withheld |= dict.fromkeys(keys.split(), reason)

    def heed(self, notices: Iterable[Notice]) -> None:
        for notice in notices:
            if notice.code in WITHHELD:
                self.withhold(*WITHHELD[notice.code])

    def use_rows(self, formulas: Sequence[Formula], weights: str | None, also: Sequence[Node] = ()) -> None:
        self.use_frame(build_frame(self.data, formulas, weights, also))
        self._choose_family(formulas)

    def use_frame(self, frame: Frame) -> None:
        self.frame = frame
        self.speller.use(frame)
        if timeline := timeline_of(self.data):
            for name, values in ((".series", timeline.series), (".period", timeline.periods)):
                self.speller.cells.need(name, Column(values.astype(np.float64)), self.frame.rows)

    def _choose_family(self, formulas: Sequence[Formula]) -> None:
        """As the analysis did: for counts, by the largest of its models."""
        family = family_for(self.data, formulas[0].response, self.family) if formulas else "gaussian"
        is_mixed = any(formula.grouping for formula in formulas)
        self.spec = ModelSpec(self.frame.weights_name, family=family, is_mixed=is_mixed)
        if family == "count":
            designs = (build_design(formula, self.frame) for formula in formulas)
            self.spec = resolved(max(designs, key=size_of), self.spec, self.progress)

    def use_record(self, record: Record, weights: str | None) -> dict[str, Formula]:
        """Take the rows that an analysis used, and give the models that it fitted."""
        models = {part: read_formula(text, self.data) for part, text in record.models.items()}
        responses = [Formula(model.response, grouping=model.grouping) for model in models.values()]
        self.use_rows(responses, weights, [parse_expression(text) for text in record.variables])
        self._choose_family(list(models.values()))
        return models

    def use_model(self, text: str, weights: str | None) -> Formula:
        formula = read_formula(text, self.data)
        self.use_rows([formula], weights)
        self.say(f"m <- {self.lm(formula)}")
        return formula

    def rows_line(self, held: Ints) -> str:
        """The line that makes `d`, given the rows that the script's `data` holds."""
        others = np.setdiff1d(held, self.frame.rows) + 1
        if not len(others):
            return "d <- droplevels(data)"
        return f"d <- droplevels(data[!data$.row %in% {vector(others.tolist())}, ])"

    def lm(self, formula: Formula, family: FamilyChoice | None = None) -> str:
        """The call that fits a model without a random intercept. `rcode.mixed` has those for the others."""
        if formula.grouping:
            raise Refusal("The script has no check of this for a model with a random intercept.")
        if self.frame.grouping:
            self._say_once(f"clusters <- {self.groups(self.frame.grouping)}")
        family = family or self.spec.family
        if family == "gaussian":
            return f"lm({self.speller.formula(formula)}, {self.data_arguments(formula)})"
        text = self.speller.formula(formula, self._response(formula.response))
        rest = f'{self.data_arguments(formula)}, method = "fit_closely"'
        if family == "negbin":
            return f"assigned(MASS::glm.nb({text}, {rest}, control = closely))"
        return f"assigned(glm({text}, {family}, {rest}))"

    def data_arguments(self, formula: Formula) -> str:
        """The rows and weights of a call that fits. Any line that must set a baseline first is written at once."""
        for node in formula.variables:
            if (baseline := self.speller.moved_baseline(node)) is not None:
                column = f"d${self.speller.column(node)}"
                self._say_once(f"{column} <- relevel({column}, {string(baseline)})")
        weights = self.frame.weights_name
        return f"d, weights = as.numeric({self.speller.column(Name(weights))})" if weights else "d"

    def groups(self, grouping: Grouping) -> str:
        """A factor with each row's group."""
        return f"interaction({', '.join(f'd${self.speller.column(node)}' for node in grouping.variables)}, drop = TRUE)"

    def _say_once(self, line: str) -> None:
        if line not in self.lines:
            self.say(line)

    def _response(self, node: Node) -> str:
        """Of a yes/no or count model. The event is written out, so that R cannot take the other one."""
        if is_trials(node):
            return f"cbind({', '.join(map(self.speller.variable, node.children))})"
        text = self.speller.variable(node)
        column = self.frame.column(str(node))
        outcomes = outcomes_of(column, self.data) if self.spec.family == "binomial" else None
        if outcomes and column.kind == "category":
            return f"I({text} == {string(outcomes.event)})"
        if outcomes and not is_share(self.frame.pick(column.values), self.frame.weights):
            return f"I({text} == {number(outcomes.event_value)})"
        return text

    def list_models(self, formulas: Iterable[Formula | object]) -> None:
        """Formulas, or their texts from a table."""
        read = (each if isinstance(each, Formula) else read_formula(str(each), self.data) for each in formulas)
        self.say("models <- list(\n  " + ",\n  ".join(map(self.lm, read)) + "\n)")

    def say(self, *lines: str) -> None:
        self.progress.check()
        self.lines += lines

    def check(
        self, what: str, in_r: str, rows: Sequence[Row], keys: str, within: float = 0, roughly: bool = False
    ) -> None:
        """`in_r` gives a list or a table that has each of the keys. A blank fails where R has a value.

        What R finds by a numerical search, as lme4 does, can be checked only `roughly`: to three digits.
        """
        keys = " ".join(key for key in keys.split() if key not in self.skipped)
        if not rows or not keys:
            return
        settings = f".what = {string(what)}, .r = {in_r}"
        if within:
            settings += f", .within = {within}"
        blank = [key for key in keys.split() if any(is_undefined(row.get(key)) for row in rows)]
        if reasons := [f"{key} = {string(self.withheld[key])}" for key in blank if key in self.withheld]:
            settings += f",\n  .withheld = list({', '.join(reasons)})"
        columns = "".join(f",\n  {key} = {vector(row.get(key) for row in rows)}" for key in keys.split())
        self.say(f"{'check_roughly' if roughly else 'check'}({settings}{columns})")
