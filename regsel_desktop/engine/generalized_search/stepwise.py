"""Walk from a starting model until no move helps, refitting the model of every open move."""

from collections.abc import Set
from dataclasses import dataclass

import numpy as np
from scipy import special

from regsel_desktop.arrays import Flags, Floats, Ints
from regsel_desktop.engine.generalized_search.fits import Fits
from regsel_desktop.engine.generalized_search.shortlist import shortlisted
from regsel_desktop.engine.generalized_search.space import Space
from regsel_desktop.engine.rules import Rules
from regsel_desktop.engine.stepwise.pricing import TIE
from regsel_desktop.engine.stepwise.records import Ending, Round, Strategy, Walk
from regsel_desktop.engine.stepwise.search import SIZE_TIE, lines_that_come_along
from regsel_desktop.messages import Refusal
from regsel_desktop.progress import Progress

MIN_DIRECT_P = 1e-280


@dataclass(frozen=True)
class _Neighbours:
    """A model, and those that its open moves lead to."""

    here: Fits
    moved: Ints  # the term of each move
    after: Fits

    @property
    def is_drop(self) -> Flags:
        return np.asarray(self.here.terms[0, self.moved])

    @property
    def df(self) -> Ints:
        return np.asarray(np.abs(self.after.rank - self.here.rank))

    @property
    def chi2(self) -> Floats:
        rise = self.after.loss - self.here.loss
        return np.where(self.df > 0, np.maximum(np.where(self.is_drop, rise, -rise), 0), 0.0)


def moves_from(space: Space, rules: Rules, terms: Set[int]) -> Round:
    """Every addition to the model and every deletion from it."""
    return _round(space, _neighbours(space, rules, Strategy("both", "aic"), space.fit(terms), Progress()))


def walk(
    space: Space, rules: Rules, strategy: Strategy, start: Set[int] | None, progress: Progress
) -> tuple[Walk, Fits]:
    """The trace of a search, and the fit of the model that it chose."""
    if start is None:
        start = set(range(space.term_count)) if strategy.direction == "backward" else rules.forced
    here = space.fit(start)
    _refuse_bad_start(space, rules, strategy, here)
    visited: list[_Neighbours] = []
    moved: list[int] = []
    seen: set[bytes] = set()
    while True:
        progress.check()
        progress.report(f"Step {len(visited) + 1}")
        now = _neighbours(space, rules, strategy, here, progress)
        visited.append(now)
        move = _best_move(space, rules, strategy, now)
        if move is None or here.terms.tobytes() in seen:
            break
        seen.add(here.terms.tobytes())
        moved.append(int(now.moved[move]))
        here = now.after.pick(np.array([move]))

    selected = len(moved)
    if strategy.whole_path:
        sizes = np.array([each.here.terms.sum() for each in visited])
        scores = np.concatenate([space.scores(each.here, strategy.criterion) for each in visited])
        selected = int(np.argmin(np.where(sizes > rules.largest_size, np.inf, scores) + SIZE_TIE * sizes))
    rounds = [_round(space, each) for each in visited]
    return Walk(rounds, moved, selected, _ending(space, rules, strategy, now, move)), visited[selected].here


def _refuse_bad_start(space: Space, rules: Rules, strategy: Strategy, start: Fits) -> None:
    if any(start.terms[0, list(pair)].all() for pair in rules.apart):
        raise Refusal("The starting model holds a pair of terms that may not appear together. Go forward instead.")
    if not _has_room(space, strategy, start)[0]:
        is_spent = start.rank[0] >= space.n or np.isinf(start.loss[0])
        cause = "it has no residual degrees of freedom" if is_spent else "AICc is undefined for it"
        advice = "Go forward, or use fewer candidates."
        raise Refusal(f"The starting model is too large for {space.n:,} rows: {cause}. {advice}")


def _has_room(space: Space, strategy: Strategy, fits: Fits) -> Flags:
    """Whether each model leaves enough residual degrees of freedom."""
    criterion = "aic" if strategy.whole_path else strategy.criterion
    return np.asarray((fits.rank < space.n) & np.isfinite(space.scores(fits, criterion)))


def _neighbours(space: Space, rules: Rules, strategy: Strategy, here: Fits, progress: Progress) -> _Neighbours:
    inside = set(np.flatnonzero(here.terms[0]).tolist())
    is_open = np.zeros(space.term_count, np.bool_)
    if strategy.direction != "forward":
        is_open[list(inside.difference(rules.forced, *(rules.needs[term] for term in inside)))] = True
    models = here.terms ^ np.eye(space.term_count, dtype=np.bool_)
    if strategy.direction != "backward" and len(inside) < rules.largest_size:
        lines = lines_that_come_along(rules, strategy)
        barred = {pair[side] for pair in rules.apart for side in (0, 1) if pair[1 - side] in inside}
        for term in set(range(space.term_count)) - inside - barred - rules.forced:
            lacking = rules.needs[term] - inside
            is_open[term] = all((term, margin) in lines for margin in lacking)
            for margin in lacking:
                models[term, margin] = True
    if strategy.shortlist:
        is_open = shortlisted(space, here, is_open, strategy.leave)
    moved = np.flatnonzero(is_open)
    return _Neighbours(here, moved, space.fit_all(models[moved], here, progress))


def _best_move(space: Space, rules: Rules, strategy: Strategy, now: _Neighbours) -> int | None:
    """Its place among the open moves. Of equal moves, a deletion wins, and then the earlier term."""
    is_drop = now.is_drop
    idle = np.flatnonzero(is_drop & (now.df == 0))
    if len(idle):  # as in R's step(), what adds nothing goes first
        return int(idle[-1])
    is_possible = (now.df > 0) & _has_room(space, strategy, now.after)
    if strategy.whole_path:
        return _least(now.after.loss, is_possible, is_drop)
    if strategy.by == "p":
        log_p = _log_p(now.chi2, np.maximum(now.df, 1))
        merit = np.where(is_drop, np.log(strategy.leave) - log_p, log_p - np.log(strategy.enter))
    else:
        merit = space.scores(now.after, strategy.by) - space.scores(now.here, strategy.by)
    helps = is_possible & (merit < -TIE)
    if strategy.by == "p" and (helps & is_drop).any():
        helps &= is_drop
    if not helps.any() and now.here.terms.sum() > rules.largest_size:  # the least useful term goes even if it helps
        return _least(now.after.loss, is_possible, is_drop)
    return _least(merit, helps, is_drop)


def _least(merit: Floats, among: Flags, is_drop: Flags) -> int | None:
    if not among.any():
        return None
    tied = np.flatnonzero(among & (merit <= merit[among].min() + TIE))
    return int(tied[np.argmax(is_drop[tied])])


def _log_p(chi2: Floats, df: Ints) -> Floats:
    """The logarithm of a chi-squared test's p-value, which ranks terms where the p-value itself underflows."""
    p = special.chdtrc(df, chi2)
    log_p = np.log(np.maximum(p, MIN_DIRECT_P))
    far = p < MIN_DIRECT_P
    shape = df[far] / 2
    half = chi2[far] / 2
    # The first convergent of the incomplete gamma function's continued fraction.
    log_p[far] = shape * np.log(half) - half - special.gammaln(shape) - np.log(half + 1 - shape)
    return np.asarray(log_p)


def _ending(space: Space, rules: Rules, strategy: Strategy, last: _Neighbours, move: int | None) -> Ending:
    if rules.largest_size < space.term_count and last.here.terms.sum() >= rules.largest_size:
        return "cap"
    if move is not None:
        return "cycle"
    return "no-gain" if _has_room(space, strategy, last.after).all() else "no-room"


def _round(space: Space, now: _Neighbours) -> Round:
    by_term = np.full((4, space.term_count), np.nan)
    by_term[:, now.moved] = now.df, now.chi2, space.deviances(now.after), space.log_likelihoods(now.after)
    df, drop, deviance_after, log_likelihood_after = by_term
    return Round(
        inside=now.here.terms[0],
        rank=int(now.here.rank[0]),
        deviance=float(space.deviances(now.here)[0]),
        df=df,
        drop=drop,
        deviance_after=deviance_after,
        log_likelihood=float(space.log_likelihoods(now.here)[0]),
        log_likelihood_after=log_likelihood_after,
    )
