"""How terms become columns: which factors get contrasts, and what each column is called."""

import itertools
import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from regsel_desktop.actions import SetCandidates
from regsel_desktop.data.expressions.values import Basis
from regsel_desktop.design.formula import MAX_MODEL_COLUMNS, Formula, Term
from regsel_desktop.design.frame import Frame, removal
from regsel_desktop.design.hierarchy import lines_of
from regsel_desktop.messages import Refusal, Remedy

# For each term, the factors that get contrasts. Its other factors get an indicator for every level.
Contrasts = list[set[str]]


@dataclass(frozen=True)
class RegressorPart:
    """A variable's values (`index` picks a column of a basis), or the indicator of its level `index`."""

    variable: str
    index: int = 0
    use: Literal["value", "level"] = "value"
    less_level: int | None = None  # whose indicator is subtracted, in sum-to-zero coding


@dataclass(frozen=True)
class Regressor:
    """One column of a design: a product of parts, less any offsets. With no parts it is the constant."""

    name: str = field(compare=False)
    parts: tuple[RegressorPart, ...] = ()
    offsets: tuple[str, ...] = ()

    @property
    def is_indicator(self) -> bool:
        return all(part.use == "level" for part in self.parts)


CONSTANT = Regressor("(Intercept)")


def response_of(formula: Formula) -> Regressor:
    """The response less its offsets, as a column."""
    return Regressor(str(formula.response), (RegressorPart(str(formula.response)),), tuple(map(str, formula.offsets)))


def model_contrasts(formula: Formula, frame: Frame) -> Contrasts:
    """R's rule, which also knows that ns(x, 3) holds x, and so gives x:g no slope that the curve has already."""
    return _contrasts(formula, frame, lines_of(formula))


def contrasts_from_curves(formula: Formula, frame: Frame) -> Contrasts:
    """For each term, the factors that get contrasts here and not in R."""
    in_r = _contrasts(formula, frame, lines=set())
    return [ours - theirs for ours, theirs in zip(model_contrasts(formula, frame), in_r, strict=True)]


def _contrasts(formula: Formula, frame: Frame, lines: set[frozenset[str]]) -> Contrasts:
    """Contrasts where the term without the factor is empty, lies within an earlier term, or is among the `lines`."""
    contrasts: Contrasts = []
    for place, term in enumerate(formula.terms):
        contrasted = set()
        for name in term.key & frame.levels.keys():
            margin = term.key - {name}
            is_within_earlier = any(margin <= earlier.key for earlier in formula.terms[:place])
            if not margin or is_within_earlier or margin in lines:
                contrasted.add(name)
        contrasts.append(contrasted)
    if not formula.intercept:
        _uncontrast_first_factor(formula, frame, contrasts)
    return contrasts


def _uncontrast_first_factor(formula: Formula, frame: Frame, contrasts: Contrasts) -> None:
    """With a column for every level, the first factor takes the place of the intercept."""
    for term, contrasted in zip(formula.terms, contrasts, strict=True):
        for name in term.names:
            if name in frame.levels:
                contrasted.discard(name)
                return


def search_contrasts(formula: Formula, frame: Frame, start: Collection[Term] = ()) -> Contrasts:
    """A coding that stays right in every submodel: contrasts only where hierarchy keeps the margin in.

    The spare indicators add no rank. `start` is a model that may already lack some margins.
    """
    candidates = {term.key for term in formula.terms}
    candidates.update(lines_of(formula))
    absent = candidates - {term.key for term in start} - lines_of(formula.with_terms(start))
    if formula.intercept:
        candidates.add(frozenset())
    contrasts: Contrasts = []
    for term in formula.terms:
        contrasted = set()
        for name in term.key & frame.levels.keys():
            margin = term.key - {name}
            starts_without_margin = term.key not in absent and margin in absent
            if margin in candidates and not starts_without_margin:
                contrasted.add(name)
        contrasts.append(contrasted)
    return contrasts


def refuse_shifting_terms(formula: Formula, frame: Frame) -> None:
    """In `x:z + x:g`, R drops a slope of x:g as though x were a term, but only while x:z is in the model."""
    codings = zip(formula.terms, model_contrasts(formula, frame), search_contrasts(formula, frame), strict=True)
    for place, (term, in_model, in_search) in enumerate(codings):
        for name in in_model - in_search:
            margin = Term(tuple(variable for variable in term.variables if str(variable) != name))
            hosts = (other for other in formula.terms[:place] if margin.key and margin.key <= other.key)
            if any(other.key - margin.key - frame.levels.keys() for other in hosts):
                message = f"Without {margin} as a candidate, {term} would change its meaning from model to model."
                whole = formula.with_terms([*formula.terms, margin])
                raise Refusal(message, remedy=Remedy(f"Add {margin}", SetCandidates(str(whole))))


def regressors_of(
    formula: Formula, frame: Frame, contrasts: Contrasts, sum_to_zero: bool = False
) -> list[list[Regressor]]:
    """Each term's columns, with R's names. The first variable varies fastest."""
    _check_levels(formula, frame)
    width = 0
    coded = []
    for term, contrasted in zip(formula.terms, contrasts, strict=True):
        choices = [_parts(name, frame, name in contrasted, sum_to_zero) for name in term.names]
        size = math.prod(map(len, choices))
        width += size
        if width > MAX_MODEL_COLUMNS:
            cause = f", and {term} alone needs {size:,}" if size > 100 else ""
            raise Refusal(f"The model has too many columns: the limit is {MAX_MODEL_COLUMNS:,}{cause}.")
        coded.append([_product(choice[::-1]) for choice in itertools.product(*choices[::-1])])
    return coded


def _check_levels(formula: Formula, frame: Frame) -> None:
    for term in formula.terms:
        for name, node in zip(term.names, term.variables, strict=True):
            present = frame.levels.get(name)
            if present is None or 2 <= len(present) <= MAX_MODEL_COLUMNS:
                continue
            if len(present) == 1:
                level = frame.column(name).levels[present[0]]
                message = f'{name} has only one level, "{level}", in the rows used, so it has no effect to estimate.'
            else:
                message = f"{name} has too many levels, {len(present):,}: the limit is {MAX_MODEL_COLUMNS:,}."
            raise Refusal(message, span=node.span, remedy=removal(name))


class _NamedPart(NamedTuple):
    name: str
    part: RegressorPart


def _parts(name: str, frame: Frame, has_contrasts: bool, sum_to_zero: bool) -> list[_NamedPart]:
    """The columns that one variable brings to a term."""
    variable = frame.variables[name]
    if isinstance(variable, Basis):
        return [_NamedPart(name + suffix, RegressorPart(name, index)) for index, suffix in enumerate(variable.suffixes)]
    if not variable.is_factor:
        return [_NamedPart(name, RegressorPart(name))]
    codes = frame.levels[name].tolist()
    less_level = None
    if has_contrasts:
        baseline = codes.pop(0)
        if sum_to_zero:
            less_level = baseline
    return [_NamedPart(name + variable.levels[code], RegressorPart(name, code, "level", less_level)) for code in codes]


def _product(factors: Sequence[_NamedPart]) -> Regressor:
    return Regressor(":".join(factor.name for factor in factors), tuple(factor.part for factor in factors))
