"""Whether the effect of interest differs with a third variable, and its simple slopes."""

import numpy as np

from regsel_desktop.analyses.effects._interest import Interest, effect_figure, places_of
from regsel_desktop.analyses.effects._moderator_values import ModeratorValues, moderator_values
from regsel_desktop.analyses.shared import fields
from regsel_desktop.analyses.shared.coefficients import cells_of_test, explain_blanks
from regsel_desktop.analyses.shared.vocabulary import vocabulary_of
from regsel_desktop.data.expressions.nodes import Name, Node
from regsel_desktop.design.coding import Regressor
from regsel_desktop.design.forms import with_derived
from regsel_desktop.design.formula import Term
from regsel_desktop.design.labels import term_label
from regsel_desktop.design.matrix import matrix
from regsel_desktop.messages import listed
from regsel_desktop.models.fit import Fit
from regsel_desktop.models.inference import Test
from regsel_desktop.results.formatting import p_phrase
from regsel_desktop.results.result import Section, View
from regsel_desktop.results.tables import Field, Row, Table, rows_of

VIEW = View("moderator", "Moderator")
AT = Field(
    "at", "Where", "text", "Each level or value of the moderator; or, if it has many, a low, a middle and a high one."
)
HELP = "Each row is the effect among cases with that value of the moderator. The test says whether the rows differ."
TEST_HELP = "A small p says that the effect is not the same at every value of the moderator."


def moderation(interest: Interest, name: str | None) -> Section:
    if name is None:
        return Section(VIEW, text="Choose a variable at whose values the effect may differ.")
    forms = _moderator_forms(interest, name)
    products = [Term((*interest.term.variables, form)) for form in forms]
    additive = interest.covariates.with_terms([*interest.covariates.terms, *(Term((form,)) for form in forms)])
    fit = interest.fit("moderated", additive.with_terms([*additive.terms, *products]))
    formula = fit.design.formula
    interest.models["unmoderated"] = str(formula.with_terms(term for term in formula.terms if term not in products))
    tested = np.isin(fit.design.term_of, [formula.terms.index(product) for product in products])
    test = _test_table(interest, name, products, fit.term_test(tested))
    rows = _simple_slopes(interest, fit, moderator_values(interest.frame, name, forms))
    slopes = Table("slopes", "Simple slopes", (AT, *interest.shown), rows, help=HELP)
    return Section(VIEW, (test, slopes), (effect_figure(interest, "slopes", rows, "at"),))


def _test_table(interest: Interest, name: str, products: list[Term], test: Test) -> Table:
    words = vocabulary_of(interest.spec)
    note = ""
    if not np.isnan(test.p):
        verdict = "differs" if test.p < 1 - interest.level else "is not shown to differ"
        effect = words.ratio.label.lower() if words.ratio else "effect"
        note = f"The {effect} of {interest.label} {verdict} with {name} ({p_phrase(test.p)})."
    row = cells_of_test(test)
    shown: tuple[Field, ...] = (words.test, fields.DF, fields.P)
    if interest.spec.has_satterthwaite_df and not test.is_chi_square:
        row["df_denominator"] = test.df_denominator
        shown = (words.test, fields.DF, fields.DF_DENOMINATOR, fields.P)
    elif not test.is_chi_square:
        row["df_residual"] = test.df_denominator
        shown = (words.test, fields.DF, fields.DF_RESIDUAL, fields.P)
    return Table(
        "interaction", f"Test of {listed(map(term_label, products))}", shown, [row], note, facts=True, help=TEST_HELP
    )


def _moderator_forms(interest: Interest, name: str) -> list[Node]:
    """The variables that the model makes from the moderator alone: its main effects, or else those in products."""
    columns = interest.frame.data.columns.keys()
    family = with_derived(interest.frame.data, name)
    terms = interest.forms_of(name)
    for among in ([term for term in terms if len(term.variables) == 1], terms):
        forms = [node for term in among for node in term.variables if set(node.names()) & columns <= family]
        if forms:
            return list(dict.fromkeys(forms))
    return [Name(name)]


def _simple_slopes(interest: Interest, fit: Fit, moderator: ModeratorValues) -> list[Row]:
    """A coefficient of the term, plus each of its products times the moderator's part of that product."""
    coefficients = fit.design.coefficients
    main = places_of(fit, interest.term)
    slopes = np.zeros((len(moderator.labels), len(main), len(coefficients)))
    for which, place in enumerate(main):
        (own,) = coefficients[place].parts
        holders = [at for at, coefficient in enumerate(coefficients) if own in coefficient.parts]
        rests = [Regressor("", tuple(part for part in coefficients[at].parts if part != own)) for at in holders]
        slopes[:, which, holders] = matrix(moderator.frame, rests)
    flat = slopes.reshape(-1, len(coefficients))
    rows = rows_of(
        at=[label for label in moderator.labels for _ in main],
        term=[coefficients[place].name for _ in moderator.labels for place in main],
        **interest.columns(fit.combine_padded(flat)),
    )
    explain_blanks(fit, rows)
    return rows
