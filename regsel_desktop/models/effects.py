"""How a model's predictions change with each variable, and how much of that the intervals support."""

from dataclasses import dataclass, replace

import numpy as np

from regsel_desktop.arrays import Flags, Floats, Ints
from regsel_desktop.data.spacing import YEAR, calendar_step
from regsel_desktop.engine.distributions import chi_square_critical, f_critical, t_critical
from regsel_desktop.models.compared_levels import (
    MAX_LEVELS,
    MIN_LEVEL_ROWS,
    disagreements,
    in_reading_order,
    nameable,
    well_filled,
)
from regsel_desktop.models.effect_forms import (
    Change,
    ChangeAt,
    Curve,
    Dependence,
    Effect,
    Extremes,
    Move,
    Obstacle,
    Shape,
    Step,
)
from regsel_desktop.models.margins import Margins
from regsel_desktop.models.multiple_comparisons import Tukey
from regsel_desktop.models.spread import bulk, round_step, stops_between
from regsel_desktop.models.variables import Variable

SMALL_LEVEL_LEAD = 2.0  # how many times as wide its gap must be as any between well-filled levels
RARE_LEVEL_GAP = 4.0  # standard deviations of the misses, which luck gives to none of many rare levels
CALENDAR_YEARS = 28  # after which every date has its weekday again
MAX_SEASONAL_STOPS = 400


def effect_of(margins: Margins, variable: Variable, level: float) -> Effect:
    """The variable is set in every row, and the others stay as they are."""
    study = _Study(margins, variable, level)
    effect = study.effect()
    if effect.form is Obstacle.NOT_ESTIMABLE:
        telling = study.telling_rows(effect.stops)
        if telling.any() and not telling.all():
            return replace(study, margins=replace(margins, among=telling)).effect()
    return effect


@dataclass(frozen=True)
class _Study:
    margins: Margins
    variable: Variable
    level: float

    @property
    def rounding(self) -> float:
        """In a perfect fit, a change of up to this size is none."""
        frame = self.margins.fit.design.frame
        return 1e-10 * frame.column(str(self.margins.fit.design.formula.response)).largest

    def effect(self) -> Effect:
        if self.variable.is_category or len(self.variable.distinct) <= 2:
            return self._of_levels()
        return self._of_number()

    def rows_at(self, values: Floats) -> Floats:
        return self.margins.rows_at({self.variable.place: values})

    def rows_beside(self, values: Floats, partner: Variable, settings: Floats) -> Floats:
        """By the partner's setting, and then by the variable's value."""
        cells = {self.variable.place: np.tile(values, len(settings)), partner.place: np.repeat(settings, len(values))}
        return self.margins.rows_at(cells).reshape(len(settings), len(values), -1)

    def df_of(self, rows: Floats) -> float:
        """A difference within groups has many more than one between them, and a quick change than a slow one."""
        fit = self.margins.fit
        return self.margins.estimates(rows).least_df if fit.spec.has_satterthwaite_df else fit.df_inference

    def change(self, row: Floats, critical: float | None = None) -> Change:
        """Without a `critical` value, the interval is that of a single comparison."""
        if critical is None:
            critical = t_critical(self.level, self.df_of(row[None]))
        found = self.margins.estimates(row[None])
        if self.margins.fit.is_perfect and abs(found.estimate[0]) <= self.rounding:
            found = replace(found, estimate=np.zeros(1))
        low, high = found.limits(critical)
        return Change(float(found.estimate[0]), float(low[0]), float(high[0]), critical)

    # ---- Levels ----

    def _of_levels(self) -> Effect:
        levels = self.variable.levels
        rows = self.rows_at(levels.values)
        if len(levels.values) < 2:
            return Effect(self.margins, self.variable, levels.values, rows, Obstacle.NOT_ESTIMABLE)
        filled = well_filled(levels.counts)
        named = nameable(levels.counts)
        found = self._among(filled, rows)
        # The variable may matter mostly through a small level.
        for compared in (named, np.append(named, self._standing_out(named, rows))):
            if len(compared) > len(filled):
                wider = self._among(compared, rows)
                found = wider if _clear_size(wider) > SMALL_LEVEL_LEAD * _clear_size(found) else found
                filled = compared
        return found

    def _standing_out(self, named: Ints, rows: Floats) -> Ints:
        """The rare levels whose rows all lie far from the commonest level, so that no one wild row is the cause."""
        fit = self.margins.fit
        counts = self.variable.levels.counts
        rare = np.flatnonzero(counts < MIN_LEVEL_ROWS)
        if not (len(named) and len(rare) and fit.spec.is_least_squares and self.variable.is_category):
            return rare[:0]
        gaps = abs(self.margins.estimates(rows[rare] - rows[named[0]]).estimate)
        agree = disagreements(self.variable, fit.residuals)[rare] < gaps / 2
        noise = np.sqrt(np.mean(fit.residuals**2))
        return np.asarray(rare[agree & (gaps > RARE_LEVEL_GAP * noise)][:MAX_LEVELS])

    def _among(self, filled: Ints, rows: Floats) -> Effect:
        """Compares these levels."""
        levels = self.variable.levels
        if not self.variable.is_category:  # blanks that were filled are no value of a number
            filled = filled[np.isfinite(levels.values[filled])]
        if len(filled) < 2:
            return Effect(self.margins, self.variable, levels.values, rows, Obstacle.FEW_ROWS)
        heights = self._heights(rows[filled])
        compared = int(np.isfinite(heights).sum())
        if compared < 2:
            return Effect(self.margins, self.variable, levels.values, rows, Obstacle.NOT_ESTIMABLE)
        ranked = filled[np.argsort(heights, kind="stable")[:compared]]
        extremes = Extremes(int(ranked[-1]), int(ranked[0]), compared)
        df = self.df_of(rows[ranked[1:]] - rows[ranked[0]])
        critical = Tukey(compared, df).critical(self.level) if df else np.nan
        if not self.change(rows[extremes.highest] - rows[extremes.lowest], critical).is_clear:
            extremes = self._widest_clear_gap(rows, ranked, critical) or extremes
        start, end = in_reading_order(self.variable, extremes.lowest, extremes.highest)
        move = Move(levels.values[start], levels.values[end], self.change(rows[end] - rows[start], critical))
        return self._with_partners(levels.values, rows, extremes, move)

    def _widest_clear_gap(self, rows: Floats, ranked: Ints, critical: float) -> Extremes | None:
        """Among the levels, which are ranked from the lowest up. Tukey's intervals hold for every pair at once."""
        higher, lower = (ranked[places] for places in np.tril_indices(len(ranked), -1))
        gaps = self.margins.estimates(rows[higher] - rows[lower])
        clear = np.flatnonzero(gaps.estimate > critical * gaps.std_error)
        if not len(clear):
            return None
        widest = clear[gaps.estimate[clear].argmax()]
        return Extremes(int(higher[widest]), int(lower[widest]), len(ranked), is_clearer_pair=True)

    def _heights(self, rows: Floats) -> Floats:
        """Above the first row with which any other can be compared."""
        for row in rows:
            heights = self.margins.estimates(rows - row).estimate
            if np.isfinite(heights).sum() > 1:
                break
        return heights

    # ---- Numbers ----

    def _of_number(self) -> Effect:
        variable = self.variable
        stops = stops_between(variable, *bulk(variable))
        rows = self.rows_at(stops)
        if _are_alike(rows):  # all that the model does with it lies outside the bulk
            stops = np.union1d(stops, variable.distinct[[0, -1]])
            rows = self.rows_at(stops)
        step = self._step(stops)
        if step is None:
            return self._of_seasons(stops) or self._of_curve(stops, rows)
        start = float(stops[0])
        end = start * (1 + step.size) if step.is_relative else start + step.size
        before, after = self.rows_at(np.array([start, end]))
        change = self.change(after - before)
        return self._with_partners(stops, rows, step, Move(start, end, change))

    def _step(self, stops: Floats) -> Step | None:
        """None for a curve."""
        variable = self.variable
        values = np.union1d(stops, variable.distinct[[0, -1]])
        profiles = [self.rows_at(values)]
        for partner in self._inputs():  # on average a curve can cancel out
            profiles += list(self.rows_beside(values, partner, _settings_of(partner)[:2]))
        rows = np.hstack(profiles)
        if _is_straight(values, rows):
            is_date = variable.column.kind == "date"
            return Step(calendar_step(variable.distinct).days if is_date else round_step(variable), False)
        if values[0] > 0 and _is_straight(np.log(values), rows):
            return Step(0.1 if stops[-1] / stops[0] >= 1.3 else 0.01, True)
        return None

    def _of_seasons(self, stops: Floats) -> Effect | None:
        """Of a date with a straight trend, and seasons about it. None for anything else."""
        variable = self.variable
        if variable.column.kind != "date" or np.ptp(variable.distinct) < 2 * YEAR or self._inputs():
            return None
        if len(variable.distinct) <= MAX_SEASONAL_STOPS:  # round stops would skip some seasons
            stops = variable.distinct
        rows = self.rows_at(stops)
        yearly = (self.rows_at(stops + CALENDAR_YEARS * YEAR) - rows) / CALENDAR_YEARS
        yearly[abs(yearly) <= 1e-9 * np.ptp(rows, axis=0)] = 0.0
        if not yearly.any() or not _are_alike(yearly):
            return None
        move = Move(stops[0], stops[0] + YEAR, self.change(yearly[0]))
        return self._with_partners(stops, rows, Step(YEAR, is_relative=False, has_seasons=True), move)

    def _of_curve(self, stops: Floats, rows: Floats) -> Effect:
        count = len(stops)
        differences = self.margins.estimates((rows[None] - rows[:, None]).reshape(count**2, -1))
        if np.isnan(differences.estimate).any() or _are_alike(rows):
            return Effect(self.margins, self.variable, stops, rows, Obstacle.NOT_ESTIMABLE)
        critical = self._curve_critical(rows)
        rises = differences.estimate.reshape(count, count)  # from the stop of the row to that of the column
        margins = critical * differences.std_error.reshape(count, count)
        if self.margins.fit.is_perfect:
            margins = np.full_like(rises, self.rounding)
        is_above = rises > margins
        peaks = np.flatnonzero(np.triu(is_above).any(axis=0) & np.tril(is_above).any(axis=0))
        troughs = np.flatnonzero(np.triu(is_above).any(axis=1) & np.tril(is_above).any(axis=1))
        heights = rises[0]

        ends = [0, count - 1]
        change = self.change(rows[-1] - rows[0])
        if len(peaks) and len(troughs):
            curve = Curve(Shape.WAVES)
        elif len(peaks):
            curve = Curve(Shape.PEAK, stops[peaks[heights[peaks].argmax()]])
        elif len(troughs):
            curve = Curve(Shape.TROUGH, stops[troughs[heights[troughs].argmin()]])
        else:
            curve = self._bend(stops, rows, change)
        if len(peaks) or len(troughs) or (is_above.any() and not change.is_clear):
            # The ends would hide what happens between them.
            ends = sorted(divmod(int(np.where(is_above, rises, 0).argmax()), count))
            change = self.change(rows[ends[1]] - rows[ends[0]], critical)
        return self._with_partners(stops, rows, curve, Move(stops[ends[0]], stops[ends[1]], change))

    def _curve_critical(self, rows: Floats) -> float:
        """For any two points of a curve, picked after seeing it: the smaller of Scheffé's and Bonferroni's."""
        dimensions = max(int(np.count_nonzero(np.ptp(rows[:, :-1], axis=0))), 1)
        df = self.df_of(rows[1:] - rows[0])
        if np.isinf(df):
            scheffe = np.sqrt(chi_square_critical(self.level, dimensions))
        else:
            scheffe = np.sqrt(dimensions * f_critical(self.level, dimensions, df))
        return float(min(scheffe, self._bonferroni(len(rows) * (len(rows) - 1) // 2, df)))

    def _bonferroni(self, comparisons: int, df: float) -> float:
        return t_critical(1 - (1 - self.level) / comparisons, df)

    def _bend(self, stops: Floats, rows: Floats, whole: Change) -> Curve:
        """Sets the mean slope of the lower half against that of the upper."""
        middle = len(stops) // 2
        if len(stops) < 3 or not whole.is_clear:
            return Curve(Shape.PLAIN)
        below = (rows[middle] - rows[0]) / (stops[middle] - stops[0])
        above = (rows[-1] - rows[middle]) / (stops[-1] - stops[middle])
        bend = self.change(above - below)
        if not bend.is_clear or _are_alike(np.array([below, above])):
            return Curve(Shape.PLAIN)
        return Curve(Shape.STEEPER_ABOVE if bend.estimate * whole.estimate > 0 else Shape.STEEPER_BELOW, stops[middle])

    # ---- Interactions ----

    def telling_rows(self, stops: Floats) -> Flags:
        """Those outside the levels of partners in which the effect is not estimable, as in a level of one row."""
        if self.variable.is_category:
            stops = _settings_of(self.variable)
        telling = np.ones(self.margins.fit.n, np.bool_)
        for partner in self._inputs():
            if partner.is_category:
                levels = partner.levels
                rows = self.rows_beside(stops, partner, levels.values)
                differences = self.margins.estimates((rows - rows[:, :1]).reshape(-1, rows.shape[2])).estimate
                is_known = np.isfinite(differences.reshape(len(rows), -1).sum(axis=1))
                if not is_known.any():  # another partner's rare levels may be in the way
                    is_known = levels.counts >= MIN_LEVEL_ROWS
                telling &= is_known[levels.of_row]
        return telling

    def _inputs(self) -> list[Variable]:
        """The other variables in the terms that hold this one."""
        return self.margins.partners([self.variable.place])

    def _with_partners(self, stops: Floats, rows: Floats, form: Step | Curve | Extremes, move: Move) -> Effect:
        if np.isnan(move.change.estimate):
            return Effect(self.margins, self.variable, stops, rows, Obstacle.NOT_ESTIMABLE)
        inputs = self._inputs()
        partners = []
        dependences = []
        for partner in inputs:
            settings = _settings_of(partner)
            beside = self.rows_beside(np.array([move.start, move.end]), partner, settings)
            changes = beside[:, 1] - beside[:, 0]
            if len(settings) > 1 and _are_alike(changes):  # as in log(a/b)
                continue
            partners.append(partner)
            if dependence := self._dependence(partner, settings, changes, len(inputs)):
                dependences.append(dependence)
        strongest = max(dependences, key=lambda dependence: dependence.strength, default=None)
        return Effect(self.margins, self.variable, stops, rows, form, move, tuple(partners), strongest)

    def _dependence(self, partner: Variable, settings: Floats, changes: Floats, rivals: int) -> Dependence | None:
        estimates = self.margins.estimates(changes).estimate
        count = int(np.isfinite(estimates).sum())
        if count < 2:
            return None
        least = np.nanargmin(estimates)
        most = np.nanargmax(estimates)
        row = changes[most] - changes[least]
        gap = self.change(row, self._bonferroni(rivals * count * (count - 1) // 2, self.df_of(row[None])))
        if not gap.is_clear:
            return None
        return Dependence(
            partner,
            least=ChangeAt(settings[least], estimates[least]),
            most=ChangeAt(settings[most], estimates[most]),
            strength=gap.estimate / max(gap.high - gap.estimate, 1e-12 * gap.estimate),
        )


def _clear_size(effect: Effect) -> float:
    """Zero unless it is beyond chance."""
    return abs(effect.move.change.estimate) if effect.move and effect.move.change.is_clear else 0.0


def _settings_of(partner: Variable) -> Floats:
    """Its well-filled levels, or the two ends of its bulk."""
    if partner.is_category:
        levels = partner.levels
        filled = well_filled(levels.counts)
        return levels.values[filled] if len(filled) else levels.values[:1]
    return np.unique(stops_between(partner, *bulk(partner))[[0, -1]])


def _are_alike(rows: Floats) -> bool:
    return bool((np.ptp(rows, axis=0) <= 1e-9 * abs(rows).max(axis=0)).all())


def _is_straight(x: Floats, rows: Floats) -> bool:
    """Whether every column is a straight line in x, up to rounding."""
    lines = rows[0] + np.outer((x - x[0]) / (x[-1] - x[0]), rows[-1] - rows[0])
    return bool((abs(rows - lines) <= 1e-7 * np.ptp(rows, axis=0) + 1e-12 * abs(rows)).all())
