"""The stepwise searches and the comparisons that Build's recipes share."""

from collections.abc import Sequence

import numpy as np

from regsel_desktop.analyses.answers._built import Built, Product
from regsel_desktop.analyses.answers._target import Target
from regsel_desktop.data.expressions.parser import parse_expression
from regsel_desktop.design.formula import Formula
from regsel_desktop.design.frame import Frame, build_frame
from regsel_desktop.design.matrix import Design, build_design
from regsel_desktop.engine.rules import Rules
from regsel_desktop.engine.selection import Scorer
from regsel_desktop.engine.stepwise.records import Strategy
from regsel_desktop.models.candidates import scorer_of
from regsel_desktop.models.fitting import fit_on
from regsel_desktop.models.spec import ModelSpec
from regsel_desktop.progress import Progress

MIN_ROWS_PER_TERM = 5
LOG_MARGIN = 4.0  # in AIC


class Search:
    """Stepwise searches by F or likelihood-ratio tests among some terms. The design's others come last, and stay in."""

    def __init__(self, design: Design, terms: Sequence[Product], target: Target, progress: Progress) -> None:
        self.design = design
        self.terms = list(terms)
        self.fixed = frozenset(range(len(self.terms), len(design.formula.terms)))
        self.target = target
        self.progress = progress
        self.scorer: Scorer = scorer_of(design, target.spec, progress)

    @property
    def telling_rows(self) -> float:
        return min(self.scorer.n, self.target.telling_rows)

    def rules(self, forced: Sequence[Product] = ()) -> Rules:
        place = {term: at for at, term in enumerate(self.terms)}
        cap = max(int(self.telling_rows) // MIN_ROWS_PER_TERM, len(forced))
        inside = self.fixed | {place[term] for term in forced}
        return Rules((frozenset[int](),) * len(self.design.formula.terms), inside, (), cap + len(self.fixed))

    def among(self, terms: Sequence[Product]) -> "Search":
        """The search of some of these terms, on the same rows."""
        formula = self.design.formula
        kept = formula.with_terms(
            formula.terms[place] for place in [*map(self.terms.index, terms), *sorted(self.fixed)]
        )
        return Search(build_design(kept, self.design.frame), terms, self.target, self.progress)

    def walk(self, alpha: float, rules: Rules) -> list[Product]:
        """The terms that it ends with: the forced ones, and then the others in the order that they entered."""
        if self.scorer.fit(rules.forced).deviance <= self.scorer.perfect_deviance:
            return [self.terms[term] for term in sorted(rules.forced - self.fixed)]
        walk = self.scorer.walk(rules, Strategy("both", "p", alpha, alpha, shortlist=True), None, self.progress)
        order = dict.fromkeys([*sorted(rules.forced), *walk.moved])
        return [self.terms[term] for term in order if term in walk.chosen and term not in self.fixed]


def log_helps(plain: Built, logged: Built, frame: Frame, spec: ModelSpec, progress: Progress) -> bool:
    """By AIC, with the Jacobian that puts both on the response's own scale."""
    plain_fit = fit_on(frame, plain.formula(), spec, progress)
    logged_fit = fit_on(frame, logged.formula(), spec, progress)
    if plain_fit.is_perfect or logged_fit.is_perfect:
        return not plain_fit.is_perfect
    jacobian = 2 * float(np.log(frame.pick(frame.data.columns[plain.column].values)).sum())
    return logged_fit.criterion("aic") + jacobian + LOG_MARGIN < plain_fit.criterion("aic")


def on_same_rows(frame: Frame, formulas: Sequence[Formula]) -> Frame:
    """A frame of the variables of these formulas, which lacks the rows that this one lacks."""
    return build_frame(frame.data, formulas, frame.weights_name, [parse_expression(name) for name in frame.gaps])
