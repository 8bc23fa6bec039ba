"""Random search problems, and their answers by refitting every admissible model on the raw rows."""

import itertools
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pytest
from scipy.special import logsumexp

from regsel_desktop.engine.linear.reduction import reduce_matrix
from regsel_desktop.engine.rules import Rules


@dataclass
class BruteForceFit:
    terms: tuple
    sse: float
    rank: int
    estimates: np.ndarray  # NaN where absent or aliased
    unit_variances: np.ndarray


@dataclass
class Case:
    """The rows and the rules of a search. `term_of` gives the term of each column of x."""

    x: np.ndarray
    y: np.ndarray
    term_of: np.ndarray
    rules: Rules
    weights: np.ndarray | None = None
    intercept: bool = True

    @cached_property
    def problem(self):
        width = self.x.shape[1]
        reduction = reduce_matrix(np.column_stack([self.x, self.y]), self.weights)
        return reduction.problem(range(width), width, self.term_of, self.intercept)

    def fit(self, terms):
        """One model by QR, leaving out each column that depends on earlier ones."""
        root = np.ones(len(self.y)) if self.weights is None else np.sqrt(self.weights)
        design = self.x
        wanted = np.isin(self.term_of, terms)
        if self.intercept:
            design = np.column_stack([np.ones(len(self.y)), design])
            wanted = np.append(True, wanted)
        design = design * root[:, None]
        kept = np.flatnonzero(wanted)
        while True:
            q, r = np.linalg.qr(design[:, kept])
            lengths = np.linalg.norm(design[:, kept], axis=0)
            weak = np.flatnonzero(np.abs(r.diagonal()) <= 1e-11 * lengths[: len(r)])
            if len(weak):
                kept = np.delete(kept, weak[0])
            elif len(kept) > len(r):  # more columns than rows
                kept = kept[: len(r)]
            else:
                break
        response = self.y * root
        effects = q.T @ response
        inverse = np.linalg.inv(r)
        estimates = np.full(design.shape[1], np.nan)
        estimates[kept] = inverse @ effects
        variances = np.full(design.shape[1], np.nan)
        variances[kept] = (inverse**2).sum(axis=1)
        sse = np.sum((response - q @ effects) ** 2)
        if sse <= 1e-24 * np.sum(response**2):  # nothing but rounding
            sse = 0.0
        return BruteForceFit(terms, sse, len(kept), estimates, variances)

    @cached_property
    def fits(self):
        """Every admissible model, by size."""
        terms = range(len(self.rules.needs))
        largest = len(terms) if self.rules.max_terms is None else self.rules.max_terms
        fits = []
        for size in range(largest + 1):
            for subset in itertools.combinations(terms, size):
                if self.rules.admits(set(subset)):
                    fits.append(self.fit(subset))
        return fits

    @cached_property
    def largest(self):
        return self.fit(tuple(range(len(self.rules.needs))))

    def score(self, fit, by):
        """A number that orders models as the criterion does, lowest first; NaN if it is undefined."""
        n = len(self.y)
        k = fit.rank + 1
        df_needed = 3 if by == "aicc" else 1
        if fit.sse == 0 or n - fit.rank < df_needed:
            return np.nan
        if by == "adj_r2":
            return n * np.log(fit.sse / (n - fit.rank))
        if by == "cp":
            return fit.sse / self.largest.sse * (n - self.largest.rank) - n + 2 * fit.rank
        deviance = n * (np.log(2 * np.pi * fit.sse / n) + 1)
        if self.weights is not None:
            deviance -= np.log(self.weights).sum()
        if by == "bic":
            return deviance + k * np.log(n)
        if by == "aicc":
            return deviance + 2 * k * n / (n - k - 1)
        return deviance + 2 * k

    def scored(self, by):
        """The admissible models for which the criterion is defined."""
        return [fit for fit in self.fits if not np.isnan(self.score(fit, by))]

    def ranking(self, by, top):
        return best_first(self.scored(by), lambda fit: self.score(fit, by) / len(self.y))[:top]

    def sizes(self, top):
        """The `top` models of each size."""
        best = []
        for _, fits in itertools.groupby(self.fits, lambda fit: len(fit.terms)):
            best += best_first(fits, log_sse)[:top]
        return best

    def averages(self, fits, by):
        """The fields of a `Weighing` over these fits."""
        logs = np.array([-self.score(fit, by) / 2 for fit in fits])
        estimates = np.array([fit.estimates for fit in fits])
        variances = np.array([fit.unit_variances * fit.sse / (len(self.y) - fit.rank) for fit in fits])
        weights = np.exp(logs - logsumexp(logs))
        terms = range(len(self.rules.needs))
        has_term = [[term in fit.terms for term in terms] for fit in fits]
        full = []
        conditional = []
        for estimate, variance in zip(estimates.T, variances.T, strict=True):
            full.append(mixture(logs, np.nan_to_num(estimate), np.nan_to_num(variance)))
            held = ~np.isnan(estimate)
            if held.any():
                conditional.append(mixture(logs[held], estimate[held], variance[held]))
            else:
                conditional.append(Mixture(np.nan, np.nan))
        return {
            "log_total": logsumexp(logs),
            "importance": weights @ has_term,
            "full": np.array([each.mean for each in full]),
            "full_se": np.array([each.sd for each in full]),
            "conditional": np.array([each.mean for each in conditional]),
            "conditional_se": np.array([each.sd for each in conditional]),
        }


def log_sse(fit):
    """Finite even for a perfect fit."""
    return np.log(fit.sse or 1e-300)


class Mixture(NamedTuple):
    mean: float
    sd: float


def mixture(logs, estimates, variances):
    """The mean and standard deviation of a mixture with these log weights."""
    weights = np.exp(logs - logs.max())
    mean = np.average(estimates, weights=weights)
    variance = np.average(variances + (estimates - mean) ** 2, weights=weights)
    return Mixture(mean, np.sqrt(variance))


def assert_same_averages(result, expected, within):
    assert result.log_total == pytest.approx(expected["log_total"], abs=10 * within)
    np.testing.assert_allclose(result.importance, expected["importance"], rtol=10 * within, atol=1e-200)
    for name in ("full", "conditional"):
        se = expected[name + "_se"]
        np.testing.assert_allclose(getattr(result, name + "_se"), se, rtol=10 * within, atol=1e-100)
        scale = se + 1e-100
        np.testing.assert_allclose(getattr(result, name) / scale, expected[name] / scale, rtol=within, atol=10 * within)


def best_first(fits, key):
    """Sorted by the key, with ties going to fewer terms and then to earlier ones."""
    groups = []
    last = -np.inf
    for fit in sorted(fits, key=key):
        if key(fit) - last > 1e-11:
            groups.append([])
        groups[-1].append(fit)
        last = key(fit)
    ordered = []
    for group in groups:
        ordered += sorted(group, key=lambda fit: (len(fit.terms), fit.terms))
    return ordered


def no_rules(terms, **changes):
    return Rules((frozenset(),) * terms, **changes)


def plain_case(x, y, **changes):
    return Case(x, y, np.arange(x.shape[1]), no_rules(x.shape[1], **changes))


def noisy_case(rows, terms, **changes):
    """Weak effects, so that many models compete."""
    rng = np.random.default_rng([rows, terms])
    x = rng.standard_normal((rows, terms)) + 0.7 * rng.standard_normal((rows, 1))
    return plain_case(x, 0.4 * x[:, :3].sum(axis=1) + rng.standard_normal(rows), **changes)


def random_rules(rng, needs):
    count = len(needs)
    forced = frozenset()
    forced_count = rng.choice([0, 0, 1, 2])
    for term in rng.choice(count, forced_count, replace=False).tolist():
        forced |= {term} | needs[term]
    apart = []
    for _ in range(rng.choice([0, 0, 1, 3])):
        pair = tuple(rng.choice(count, 2, replace=False).tolist())
        if not set(pair) <= forced:
            apart.append(pair)
    cap = None
    if rng.random() < 0.35:
        cap = int(rng.integers(len(forced), count + 1))
    return Rules(tuple(needs), forced, tuple(apart), cap)


def random_terms(rng, n, count, only_numbers):
    """Each term's block of columns, and the terms that each needs."""
    common = rng.standard_normal((n, 1)) * rng.uniform(0, 1.5)
    blocks = []
    needs = []
    for term in range(count):
        style = "number" if only_numbers else rng.choice(["number", "number", "factor", "product"])
        needed = frozenset()
        if style == "factor":
            levels = rng.integers(2, 5)
            codes = rng.integers(levels, size=n)
            block = np.eye(levels)[codes, 1:]
        elif style == "product" and term >= 2:
            first, second = rng.choice(term, 2, replace=False).tolist()
            block = (blocks[first][:, :2, None] * blocks[second][:, None, :2]).reshape(n, -1)
            needed = needs[first] | needs[second] | {first, second}
        else:
            block = (rng.standard_normal((n, 1)) + common + rng.normal()) * 10 ** rng.uniform(-2, 2)
        blocks.append(block)
        needs.append(needed)
    return blocks, needs


def make_dependent(rng, blocks, condition_number=None):
    """Turn a column of three terms into a sum of other terms' columns: exactly, or else to this condition number."""
    count = len(blocks)
    n = len(blocks[0])
    changed = rng.choice(count, 3, replace=False)
    unchanged = np.setdiff1d(range(count), changed)
    fewest_sources = 0 if condition_number is None else 1
    for term in changed:
        copy = np.zeros(n)
        for source in rng.choice(unchanged, rng.integers(fewest_sources, 3), replace=False):
            copy += blocks[source][:, 0] / (blocks[source].std() or 1)
        if condition_number is not None:
            copy += 3 * rng.standard_normal(n) / condition_number
        blocks[term][:, -1] = copy


def entangle(rng, blocks):
    """Overlapping dependencies, as real tables have: copies, shared levels, and totals of uneven parts."""
    for _ in range(rng.integers(2, 7)):
        term, *sources = rng.choice(len(blocks), rng.choice([2, 2, 3, 4]), replace=False)
        total = np.zeros(len(blocks[0]))
        for source in sources:
            part = blocks[source] @ rng.integers(2, size=blocks[source].shape[1])
            total += part / (part.std() or 1) * rng.choice([1, 1, 1, -1, 0.1, 0.003])
        blocks[term][:, rng.integers(blocks[term].shape[1])] = total


def random_case(seed, kind, count=9):
    """`kind` is plain, factors, aliased, tangled, wide, exact, or the condition number that near copies give."""
    rng = np.random.default_rng(seed)
    n = int(rng.integers(5, 12) if kind == "wide" else rng.integers(40, 120))
    blocks, needs = random_terms(rng, n, count, only_numbers=kind == "plain")
    if kind == "aliased":
        make_dependent(rng, blocks)
    elif kind == "tangled":
        entangle(rng, blocks)
    elif not isinstance(kind, str):
        make_dependent(rng, blocks, condition_number=kind)
    if rng.random() < 0.4:
        order = rng.permutation(count)
        new_place = np.argsort(order)
        blocks = [blocks[term] for term in order]
        needs = [frozenset(new_place[list(needs[term])].tolist()) for term in order]
    x = np.column_stack(blocks)
    effects = rng.standard_normal(x.shape[1])
    is_active = rng.random(x.shape[1]) < 0.4
    slopes = np.where(is_active, effects, 0) / np.maximum(x.std(axis=0), 1e-3)
    intercept = bool(rng.random() < 0.8)
    y = x @ slopes
    if intercept:
        y += 3
    if kind != "exact":
        y += rng.standard_normal(n) * 10 ** rng.uniform(-1, 0.7)
    term_of = np.repeat(np.arange(count), [block.shape[1] for block in blocks])
    rules = random_rules(rng, needs)
    weights = rng.uniform(0.2, 3, n) if rng.random() < 0.4 else None
    return Case(x, y, term_of, rules, weights, intercept)
