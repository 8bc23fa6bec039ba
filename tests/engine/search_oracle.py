"""Random search problems, and their answers by refitting every admissible model on the raw rows."""

import itertools
from dataclasses import dataclass
from functools import cached_property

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
            if not len(weak) and len(kept) <= len(r):
                break
            kept = np.delete(kept, weak[0]) if len(weak) else kept[: len(r)]
        effects = q.T @ (self.y * root)
        inverse = np.linalg.inv(r)
        estimates, variances = np.full((2, design.shape[1]), np.nan)
        estimates[kept] = inverse @ effects
        variances[kept] = (inverse**2).sum(axis=1)
        sse = np.sum((self.y * root - q @ effects) ** 2)
        return BruteForceFit(
            terms, sse if sse > 1e-24 * np.sum((self.y * root) ** 2) else 0.0, len(kept), estimates, variances
        )

    @cached_property
    def fits(self):
        """Every admissible model, by size."""
        terms = range(len(self.rules.needs))
        largest = len(terms) if self.rules.max_terms is None else self.rules.max_terms
        subsets = itertools.chain.from_iterable(itertools.combinations(terms, size) for size in range(largest + 1))
        return [self.fit(subset) for subset in subsets if self.rules.admits(set(subset))]

    @cached_property
    def largest(self):
        return self.fit(tuple(range(len(self.rules.needs))))

    def score(self, fit, by):
        """A number that orders models as the criterion does, lowest first; NaN if it is undefined."""
        n = len(self.y)
        k = fit.rank + 1
        if fit.sse == 0 or n - fit.rank <= (2 if by == "aicc" else 0):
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
        return [fit for fit in self.fits if not np.isnan(self.score(fit, by))]

    def ranking(self, by, top):
        return best_first(self.scored(by), lambda fit: self.score(fit, by) / len(self.y))[:top]

    def sizes(self, top):
        groups = itertools.groupby(self.fits, lambda fit: len(fit.terms))
        return [fit for _, fits in groups for fit in best_first(fits, lambda fit: np.log(fit.sse or 1e-300))[:top]]

    def averages(self, fits, by):
        """The fields of a `Weighing` over these fits."""
        logs = np.array([-self.score(fit, by) / 2 for fit in fits])
        estimates = np.array([fit.estimates for fit in fits])
        variances = np.array([fit.unit_variances * fit.sse / (len(self.y) - fit.rank) for fit in fits])
        weights = np.exp(logs - logsumexp(logs))
        result = {
            "log_total": logsumexp(logs),
            "importance": weights @ [[term in fit.terms for term in range(len(self.rules.needs))] for fit in fits],
        }
        full, conditional = np.full((2, 2, estimates.shape[1]), np.nan)
        for column, (estimate, variance) in enumerate(zip(estimates.T, variances.T, strict=True)):
            full[:, column] = mixture(logs, np.nan_to_num(estimate), np.nan_to_num(variance))
            if (held := ~np.isnan(estimate)).any():
                conditional[:, column] = mixture(logs[held], estimate[held], variance[held])
        return result | {
            "full": full[0],
            "full_se": full[1],
            "conditional": conditional[0],
            "conditional_se": conditional[1],
        }


def mixture(logs, estimates, variances):
    """The mean and standard deviation of a mixture with these log weights."""
    weights = np.exp(logs - logs.max())
    mean = np.average(estimates, weights=weights)
    return mean, np.sqrt(np.average(variances + (estimates - mean) ** 2, weights=weights))


def assert_same_averages(result, expected, within):
    assert result.log_total == pytest.approx(expected["log_total"], abs=10 * within)
    np.testing.assert_allclose(result.importance, expected["importance"], rtol=10 * within, atol=1e-200)
    for name in ("full", "conditional"):
        se = expected[name + "_se"]
        np.testing.assert_allclose(getattr(result, name + "_se"), se, rtol=10 * within, atol=1e-100)
        np.testing.assert_allclose(
            getattr(result, name) / (se + 1e-100), expected[name] / (se + 1e-100), rtol=within, atol=10 * within
        )


def best_first(fits, key):
    """Sorted by the key, with ties going to fewer terms and then to earlier ones."""
    groups = []
    last = -np.inf
    for fit in sorted(fits, key=key):
        if key(fit) - last > 1e-11:
            groups.append([])
        groups[-1].append(fit)
        last = key(fit)
    return [fit for group in groups for fit in sorted(group, key=lambda fit: (len(fit.terms), fit.terms))]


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
    for term in rng.choice(count, rng.choice([0, 0, 1, 2]), replace=False).tolist():
        forced |= {term} | needs[term]
    pairs = [tuple(rng.choice(count, 2, replace=False).tolist()) for _ in range(rng.choice([0, 0, 1, 3]))]
    cap = int(rng.integers(len(forced), count + 1)) if rng.random() < 0.35 else None
    return Rules(tuple(needs), forced, tuple(pair for pair in pairs if not set(pair) <= forced), cap)


def random_case(seed, kind, count=9):
    """`kind` is plain, factors, aliased, wide, exact, or the condition number that near copies of columns give."""
    rng = np.random.default_rng(seed)
    n = int(rng.integers(5, 12) if kind == "wide" else rng.integers(40, 120))
    common = rng.standard_normal((n, 1)) * rng.uniform(0, 1.5)
    blocks = []
    needs = []
    for term in range(count):
        style = "number" if kind == "plain" else rng.choice(["number", "number", "factor", "product"])
        needed = frozenset()
        if style == "factor":
            levels = rng.integers(2, 5)
            block = np.eye(levels)[rng.integers(levels, size=n)][:, 1:]
        elif style == "product" and term >= 2:
            first, second = rng.choice(term, 2, replace=False).tolist()
            block = (blocks[first][:, :2, None] * blocks[second][:, None, :2]).reshape(n, -1)
            needed = needs[first] | needs[second] | {first, second}
        else:
            block = (rng.standard_normal((n, 1)) + common + rng.normal()) * 10 ** rng.uniform(-2, 2)
        blocks.append(block)
        needs.append(needed)
    if kind == "aliased" or not isinstance(kind, str):
        changed = rng.choice(count, 3, replace=False)
        for term in changed:
            sources = rng.choice(np.setdiff1d(range(count), changed), rng.integers(kind != "aliased", 3), replace=False)
            copy = sum((blocks[source][:, 0] / (blocks[source].std() or 1) for source in sources), np.zeros(n))
            blocks[term][:, -1] = copy + (0 if kind == "aliased" else 3 * rng.standard_normal(n) / kind)
    shuffle = rng.permutation(count) if rng.random() < 0.4 else np.arange(count)
    blocks = [blocks[term] for term in shuffle]
    needs = [frozenset(np.argsort(shuffle)[list(needs[term])].tolist()) for term in shuffle]
    x = np.column_stack(blocks)
    slopes = rng.standard_normal(x.shape[1]) * (rng.random(x.shape[1]) < 0.4) / np.maximum(x.std(axis=0), 1e-3)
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
