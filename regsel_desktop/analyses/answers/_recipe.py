"""Build's choice of a model. docs/build.md gives the recipe, and how well it does."""

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from regsel_desktop.analyses.answers._origin import BuildOrigin
from regsel_desktop.analyses.answers._predictors import Predictor, Reason, screen
from regsel_desktop.analyses.answers._target import Target, target_of
from regsel_desktop.arrays import Ints
from regsel_desktop.data.dataset import Dataset
from regsel_desktop.data.expressions.nodes import Name
from regsel_desktop.data.expressions.parser import parse_expression
from regsel_desktop.design.formula import MAX_MODEL_COLUMNS, Formula, Term
from regsel_desktop.design.frame import Frame, build_frame
from regsel_desktop.design.matrix import Design, build_design, reduce
from regsel_desktop.engine.rules import Rules
from regsel_desktop.engine.selection import Scorer
from regsel_desktop.engine.stepwise.records import Strategy
from regsel_desktop.messages import Refusal
from regsel_desktop.models.candidates import scorer_of
from regsel_desktop.models.collinearity import inflation_of
from regsel_desktop.models.fit import Fit
from regsel_desktop.models.fitting import fit_on
from regsel_desktop.models.signal import cautious_overall_p
from regsel_desktop.models.spec import ModelSpec
from regsel_desktop.progress import Progress

MIN_ROWS_PER_TERM = 5
SIGNAL_ALPHA = 0.025  # for each of two tests of whether anything matters at all
CURVE_ALPHA = 0.005
LINE_ALPHA = 0.1
ROWS_PER_COLUMN_AT_ALPHA_1 = 40  # with few rows for each candidate column, the test of a line grows stricter
INTERACTION_ALPHA = 0.02  # shared among all that are tried
MAX_CROSSED = 8
MAX_INTERACTION_COLUMNS = 12
MIN_CELL_ROWS = 5
MAX_SHARE_GIVEN_UP = 0.01  # of the unexplained variation, to be rid of an overlap
MAX_VIF = 20.0
LOG_MARGIN = 4.0  # in AIC


class Form(NamedTuple):
    """A predictor, as it is or as a curve."""

    name: str
    curved: bool = False


Product = tuple[Form, ...]  # a term


@dataclass(frozen=True)
class Built:
    origin: BuildOrigin
    target: Target
    is_logged: bool
    predictors: Mapping[str, Predictor]  # all that were considered
    terms: tuple[Product, ...]
    set_aside: Mapping[str, Reason]
    pairs_tried: int = 0

    @property
    def column(self) -> str:
        return self.origin.column

    @property
    def rows(self) -> Ints:
        """Those that it was built on."""
        return self.target.rows

    @property
    def multiplies(self) -> bool:
        """Whether a prediction is the exponential of a sum."""
        return self.is_logged or self.target.spec.family in ("poisson", "negbin")

    @property
    def used(self) -> list[Predictor]:
        return [self.predictors[name] for name in dict.fromkeys(form.name for term in self.terms for form in term)]

    def formula(self, terms: Sequence[Product] | None = None) -> Formula:
        """Of the model, or of other terms for the same response."""
        response = f"log({Name(self.column)})" if self.is_logged else str(self.origin.response)
        products = self.terms if terms is None else terms
        written = tuple(self._term(product) for product in products)
        return Formula(parse_expression(response), written, offsets=self.origin.offsets)

    @property
    def candidates(self) -> tuple[str, ...]:
        """The model's terms and the variables that it left out. Validating the winners alone would flatter them."""
        used = {predictor.name for predictor in self.used}
        left_out = [(Form(name),) for name in self.predictors if name not in used]
        return tuple(self._term(product).text for product in (*self.terms, *left_out))

    def _term(self, product: Product) -> Term:
        return Term(tuple(parse_expression(self.predictors[form.name].text(form.curved)) for form in product))

    def with_plain_lines(self, names: Sequence[str]) -> "Built":
        """With these logged predictors neither logged nor curved."""
        plain = {name: replace(self.predictors[name], log_shift=None, has_long_tail=True) for name in names}
        terms = tuple(tuple(Form(form.name) if form.name in plain else form for form in term) for term in self.terms)
        return replace(self, predictors={**self.predictors, **plain}, terms=terms)

    def covering(self, data: Dataset, new: Dataset) -> "Built":
        """The same fit, written so that a blank or an unknown level in the new rows still gets a prediction."""
        predictors = dict(self.predictors)
        for each in self.used:
            if each.name in new.columns:
                predictors[each.name] = each.covering(data.columns[each.name].take(self.rows), new.columns[each.name])
        return replace(self, predictors=predictors)


def build(data: Dataset, origin: BuildOrigin, progress: Progress) -> Built:
    target = target_of(data, origin)
    screening = screen(data, target, origin)
    predictors = {predictor.name: predictor for predictor in screening.predictors}
    empty = Built(origin, target, False, predictors, (), screening.set_aside)
    if not predictors:
        return empty
    forms = _main_forms(screening.predictors)
    scales = [empty]
    can_be_logged = target.spec.is_least_squares and data.columns[origin.column].kind == "number"
    if "log" not in origin.without and can_be_logged and target.values.min() > 0:
        scales.append(replace(empty, is_logged=True))
    frame = build_frame(data, [scale.formula(forms) for scale in scales], origin.weights)
    designs = [build_design(scale.formula(forms), frame) for scale in scales]
    if target.spec.is_least_squares:
        reduce(frame, [column for design in designs for column in design.columns], progress)  # one pass serves both

    searches = [_Search(design, forms, target, progress) for design in designs]
    found = [replace(scale, terms=_main_terms(search, origin)) for scale, search in zip(scales, searches, strict=True)]
    best = 1 if len(found) > 1 and _log_helps(found[0], found[1], frame, target.spec, progress) else 0
    built = found[best]
    if "selection" not in origin.without and not _has_signal(searches[best], built):
        return empty
    built = _without_overlaps(_without_twin_markers(built, frame), frame, progress)
    built = _without_needless_logs(built, frame, progress)
    if "interactions" in origin.without:
        return built
    return _with_interactions(built, frame, progress)


def _main_forms(predictors: Sequence[Predictor]) -> list[Product]:
    """Each predictor as it is, and then as many curves as there is room for."""
    forms: list[Product] = [(Form(predictor.name),) for predictor in predictors]
    room = MAX_MODEL_COLUMNS - 1 - sum(predictor.width for predictor in predictors)
    if room < 0:
        raise Refusal(f"The table is too wide to build on: the limit is {MAX_MODEL_COLUMNS:,} columns and levels.")
    for predictor in predictors:
        if predictor.curve_df and room > predictor.curve_df:
            forms.append((Form(predictor.name, curved=True),))
            room -= predictor.curve_df + 1
    return forms


class _Search:
    """Stepwise searches by F or likelihood-ratio tests among some terms, which are the design's."""

    def __init__(self, design: Design, terms: Sequence[Product], target: Target, progress: Progress) -> None:
        self.design = design
        self.terms = list(terms)
        self.target = target
        self.progress = progress
        self.scorer: Scorer = scorer_of(design, target.spec, progress)

    @property
    def telling_rows(self) -> float:
        return min(self.scorer.n, self.target.telling_rows)

    def rules(self, forced: Sequence[Product] = ()) -> Rules:
        place = {term: at for at, term in enumerate(self.terms)}
        cap = max(int(self.telling_rows) // MIN_ROWS_PER_TERM, len(forced))
        return Rules((frozenset[int](),) * len(self.terms), frozenset(place[term] for term in forced), (), cap)

    def among(self, terms: Sequence[Product]) -> "_Search":
        """The search of some of these terms, on the same rows."""
        formula = self.design.formula
        kept = formula.with_terms(formula.terms[self.terms.index(term)] for term in terms)
        return _Search(build_design(kept, self.design.frame), terms, self.target, self.progress)

    def walk(self, alpha: float, rules: Rules) -> list[Product]:
        """The terms that it ends with: the forced ones, and then the others in the order that they entered."""
        if self.scorer.fit(rules.forced).deviance <= self.scorer.perfect_deviance:
            return [self.terms[term] for term in sorted(rules.forced)]
        walk = self.scorer.walk(rules, Strategy("both", "p", alpha, alpha, shortlist=True), None, self.progress)
        order = dict.fromkeys([*sorted(rules.forced), *walk.moved])
        return [self.terms[term] for term in order if term in walk.chosen]


def _main_terms(search: _Search, origin: BuildOrigin) -> tuple[Product, ...]:
    """First a strict search says which variables are curved. Then a lenient one fills in the others."""
    strong = search.walk(CURVE_ALPHA, search.rules())
    curves = _true_curves(search, [term for term in strong if term[0].curved], strong)
    curved = {term[0].name for term in curves}
    lines = [term for term in search.terms if not term[0].curved and term[0].name not in curved]
    if "selection" in origin.without:
        return (*curves, *lines)
    columns = int(np.isin(search.scorer.term_of, [search.terms.index(term) for term in lines]).sum())
    alpha = min(LINE_ALPHA, search.telling_rows / (ROWS_PER_COLUMN_AT_ALPHA_1 * max(columns, 1)))
    rest = search.among([*curves, *lines])
    chosen = rest.walk(alpha, rest.rules(curves))
    first = list(dict.fromkeys(term[0].name for term in (*strong, *chosen)))
    return tuple(sorted(chosen, key=lambda term: first.index(term[0].name)))


def _true_curves(search: _Search, curves: list[Product], model: list[Product]) -> list[Product]:
    """A curve can enter on the strength of its straight part alone. These are the ones that beat their line."""
    if not curves:
        return []
    lines = [(Form(curve[0].name),) for curve in curves]
    inside = {search.terms.index(term) for term in (*model, *lines)}
    moves = search.scorer.judge([search.scorer.moves(search.rules(), inside)])
    p_of = dict(zip(moves.term[moves.is_drop].tolist(), moves.p[moves.is_drop].tolist(), strict=True))
    # With no noise left there is no p-value, and the curve is what made the fit perfect.
    return [curve for curve in curves if not p_of[search.terms.index(curve)] >= CURVE_ALPHA]


def _log_helps(plain: Built, logged: Built, frame: Frame, spec: ModelSpec, progress: Progress) -> bool:
    """By AIC, with the Jacobian that puts both on the response's own scale."""
    plain_fit = fit_on(frame, plain.formula(), spec, progress)
    logged_fit = fit_on(frame, logged.formula(), spec, progress)
    if plain_fit.is_perfect or logged_fit.is_perfect:
        return not plain_fit.is_perfect
    jacobian = 2 * float(np.log(frame.pick(frame.data.columns[plain.column].values)).sum())
    return logged_fit.criterion("aic") + jacobian + LOG_MARGIN < plain_fit.criterion("aic")


def _has_signal(search: _Search, built: Built) -> bool:
    """Whether one term alone, or all variables together, explain more than a search of noise would."""
    scorer = search.scorer
    spec = search.target.spec
    alone = scorer.judge([scorer.moves(search.rules(), set())])
    if spec.is_least_squares and (alone.deviance_after <= scorer.perfect_deviance).any():
        return True
    if (alone.p < SIGNAL_ALPHA / len(search.terms)).any():
        return True
    lines = built.formula([term for term in search.terms if not term[0].curved])
    if not spec.is_least_squares:
        return cautious_overall_p(build_design(lines, search.design.frame), spec, search.progress) < SIGNAL_ALPHA
    together = fit_on(search.design.frame, lines, spec, search.progress)
    if together.is_perfect:
        return together.df_residual > 0
    return together.overall_test().p < SIGNAL_ALPHA


def _widened(frame: Frame, formulas: Sequence[Formula]) -> Frame:
    """The same rows, with the variables of these formulas too."""
    return build_frame(frame.data, formulas, frame.weights_name, [parse_expression(name) for name in frame.variables])


def _without_twin_markers(built: Built, frame: Frame) -> Built:
    """Columns that are blank in the same rows need one marker between them. A category's blank level is one."""
    predictors = dict(built.predictors)
    marked = set()
    for predictor in sorted(built.used, key=lambda each: not each.is_category):
        blanks = frame.data.columns[predictor.name].missing[frame.rows]
        if not blanks.any():
            continue
        if blanks.tobytes() in marked and not predictor.is_category:
            predictors[predictor.name] = replace(predictor, is_marked=False)
        marked.add(blanks.tobytes())
    return replace(built, predictors=predictors)


def _without_overlaps(built: Built, frame: Frame, progress: Progress) -> Built:
    """Where terms repeat each other in part, neither's effect can be told. The weakest goes, if it adds little."""
    frame = _widened(frame, [built.formula()])
    while True:
        fit = fit_on(frame, built.formula(), built.target.spec, progress)
        shares = {term: fit.term_test(fit.design.term_of == term).share for term in _overlapping_terms(fit)}
        weak = [term for term, share in shares.items() if not share > MAX_SHARE_GIVEN_UP]
        if not weak:
            return built
        weakest = min(weak, key=lambda term: np.nan_to_num(shares[term]))
        built = replace(built, terms=(*built.terms[:weakest], *built.terms[weakest + 1 :]))


def _overlapping_terms(fit: Fit) -> list[int]:
    """Those in an exact dependency, and those that the others all but determine. The last to enter come first."""
    if not fit.design.formula.terms:
        return []
    terms = set(np.flatnonzero(inflation_of(fit).vif > MAX_VIF).tolist())
    for dependency in fit.dependencies():
        terms.add(int(fit.design.term_of[fit.design.regressors.index(dependency.column)]))
        terms.update(fit.estimable_terms[dependency.factors[1:] != 0].tolist())
    return sorted(terms, reverse=True)


def _without_needless_logs(built: Built, frame: Frame, progress: Progress) -> Built:
    """A variable was logged for its shape alone. It goes back to a plain line where that fits better, by AIC."""
    logged = [predictor.name for predictor in built.used if predictor.log_shift is not None]
    if not logged:
        return built
    extremes = [built.formula(), built.with_plain_lines(logged).formula()]
    frame = _widened(frame, extremes)
    reduce(frame, [column for formula in extremes for column in build_design(formula, frame).columns], progress)
    best = fit_on(frame, built.formula(), built.target.spec, progress)
    for name in logged:
        trial = built.with_plain_lines([name])
        fit = fit_on(frame, trial.formula(), built.target.spec, progress)
        if fit.is_perfect or fit.criterion("aic") < best.criterion("aic"):
            built = trial
            best = fit
    return built


def _with_interactions(built: Built, frame: Frame, progress: Progress) -> Built:
    leading = [term[0] for term in built.terms[:MAX_CROSSED]]
    pairs = (_product(built, frame, first, second) for first, second in itertools.combinations(leading, 2))
    products = [product for product in pairs if product]
    terms = [*built.terms, *products]
    width = sum(predictor.width + (predictor.curve_df or 0) for predictor in built.used)
    if not products or width + len(products) * MAX_INTERACTION_COLUMNS >= MAX_MODEL_COLUMNS:
        return built
    formula = built.formula(terms)
    wider = _widened(frame, [formula])
    search = _Search(build_design(formula, wider), terms, built.target, progress)
    if search.scorer.fit(range(len(built.terms))).rank * 2 > search.telling_rows:
        return built
    chosen = search.walk(INTERACTION_ALPHA / len(products), search.rules(built.terms))
    return replace(built, terms=tuple(chosen), pairs_tried=len(products))


def _product(built: Built, frame: Frame, first: Form, second: Form) -> Product | None:
    """Their interaction, unless it is wide or would rest on few rows."""
    predictors = [built.predictors[first.name], built.predictors[second.name]]
    if any(predictor.is_filled and not predictor.is_category for predictor in predictors):
        return None
    # Far out in a tail, a product grows twice as fast as a line, and undoing the log then makes a wild prediction.
    if built.multiplies and any(predictor.has_long_tail for predictor in predictors):
        return None
    factors = [predictor for predictor in predictors if predictor.is_category]
    if not factors:  # a product of two curves would swing wildly where there are few rows
        return Form(first.name), Form(second.name)
    width = 1
    for form, predictor in zip((first, second), predictors, strict=True):
        width *= (predictor.curve_df or 1) if form.curved else predictor.width
    if width > MAX_INTERACTION_COLUMNS:
        return None
    cells = np.zeros(frame.n, np.int64)
    cell_count = 1
    for factor in factors:
        column = frame.column(factor.text())
        cells = cells * len(column.levels) + frame.pick(column.values).astype(np.int64)
        cell_count *= len(frame.levels[factor.text()])
    counts = np.unique(cells, return_counts=True)[1]
    columns_per_cell = width // max(cell_count - 1, 1) if len(factors) == 1 else 1
    if len(counts) < cell_count or counts.min() < MIN_CELL_ROWS * (1 + columns_per_cell):
        return None
    return first, second
