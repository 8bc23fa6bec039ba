"""What Build has decided, and the formula that follows from it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from regsel_desktop.analyses.answers._origin import BuildOrigin
from regsel_desktop.analyses.answers._predictors import Predictor, Reason
from regsel_desktop.analyses.answers._target import Target
from regsel_desktop.analyses.answers._time_terms import TimeTerm, own_lag, season_node
from regsel_desktop.arrays import Ints
from regsel_desktop.data.dataset import Dataset
from regsel_desktop.data.expressions.nodes import Name, Node
from regsel_desktop.data.expressions.parser import parse_expression
from regsel_desktop.design.formula import Formula, Term
from regsel_desktop.design.grouping import Grouping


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
    time_terms: tuple[TimeTerm, ...] = ()
    is_series: bool = False  # the recipe for a series chose it
    groups: str | None = None  # the column of its random intercept
    sources: Mapping[str, list[str]] = field(default_factory=dict)  # of the columns worked out from the response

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
        names = [form.name for term in self.terms for form in term]
        names += [term.column for term in self.time_terms if term.kind in ("lag", "change")]
        return [self.predictors[name] for name in dict.fromkeys(names)]

    @property
    def has_findings(self) -> bool:
        return bool(self.terms or self.time_terms)

    @property
    def response(self) -> Node:
        return parse_expression(f"log({Name(self.column)})") if self.is_logged else self.origin.response

    def formula(self, terms: Sequence[Product] | None = None) -> Formula:
        """Of the model, or of other terms for the same response. Those of time come last."""
        products = self.terms if terms is None else terms
        written = (*map(self._term, products), *map(self._time_term, self.time_terms))
        grouping = Grouping((self.groups,)) if self.groups else None
        return Formula(self.response, written, offsets=self.origin.offsets, grouping=grouping)

    @property
    def candidates(self) -> tuple[str, ...]:
        """The model's terms and the variables that it left out. Validating the winners alone would flatter them."""
        used = {form.name for term in self.terms for form in term}
        left_out = [(Form(name),) for name in self.predictors if name not in used]
        return tuple(term.text for term in self.formula([*self.terms, *left_out]).terms)

    def _term(self, product: Product) -> Term:
        return Term(tuple(parse_expression(self.predictors[form.name].text(form.curved)) for form in product))

    def _time_term(self, term: TimeTerm) -> Term:
        column = Name(term.column)
        match term.kind:
            case "trend":
                return Term((column,))
            case "season":
                return Term((season_node(term.column, term.part),))
            case "own_lag":
                return Term((own_lag(self.response, term.periods, is_count=self.multiplies and not self.is_logged),))
            case "lag":
                return Term((parse_expression(f"lag({column})"),))
            case "change":
                return Term((parse_expression(f"diff({column})"),))

    def without_term(self, place: int) -> "Built":
        return replace(self, terms=(*self.terms[:place], *self.terms[place + 1 :]))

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
