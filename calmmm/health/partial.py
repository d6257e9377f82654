"""Whether the table's last period was not over, or its first began before the records do."""

import numpy as np
from scipy import stats

from calmmm.design.case import Case
from calmmm.health.changes import CHANGES_PER_EFFECT, relative_changes, unexplained, weekdays
from calmmm.health.verdict import Check, judge

# A week that lacks one day is short by 14%. The first period may lack the carryover of earlier
# media, and so be low by far more.
LEAST_SHORTFALL = {"first": 0.36, "last": 0.09}
BY_CHANCE = 3e-4


def check_partial_periods(case: Case) -> Check:
    data, columns = case.data, case.data.columns
    # Small counts and net figures move by any share.
    if (data["kpi"].sum(axis=1)[1:-1] > 0).all():
        changes = relative_changes(case, data["kpi"])
        surprises, effects = _surprises(case, changes)
        for end, row, step, sign in ("last", -1, -2, -1), ("first", 0, 1, 1):
            date = f"{data.dates[row]:%Y-%m-%d}"
            shortfall = 2 * sign * changes[row] / (2 + sign * changes[row])
            if columns.accepts("partial_period", date) or not shortfall > LEAST_SHORTFALL[end]:
                continue
            if _stands_out(sign * surprises[::-sign], effects, data.calendar.year):
                key = "kpi_end" if end == "last" else "kpi_start"
                advice = (
                    f"The {end} {data.calendar.period}, dated {date}, looks partial: "
                    f"{columns.kpi!r} is {shortfall:.0%} below its neighbour, and nothing in the "
                    f"table explains that. Leave it out with `{key}: {data.dates[step]:%Y-%m-%d}`. "
                    f"If it is whole, add {columns.how_to_accept('partial_period', date)}."
                )
                return judge("partial_period", shortfall, False, advice, otherwise="fail")
    return judge("partial_period", np.nan, True)


def _surprises(case: Case, changes: np.ndarray) -> tuple[np.ndarray, int]:
    """The changes less what media, controls and events explain, and how many effects that took."""
    data = case.data
    training = np.isfinite(changes)
    training[[0, -1]] = False
    # Media of the period before count too, for their carryover.
    media = np.diff(data["exposure"].sum(axis=2), axis=0, prepend=0)
    others = [np.diff(v.mean(axis=1)) for v in (data.variables | case.events).values()]
    causes = np.column_stack([weekdays(case), *others, media[1:], media[:-1]])
    if CHANGES_PER_EFFECT * causes.shape[1] > training.sum():
        causes = weekdays(case)
    causes = causes / np.abs(causes).max(axis=0).clip(min=1e-300)
    return unexplained(changes, causes, training), causes.shape[1]


def _stands_out(falls: np.ndarray, effects: int, year: int) -> bool:
    """Whether the last fall is beyond chance, and beyond all others that do not recur yearly."""
    last, others = falls[-1], falls[1:-1]
    freedom = np.isfinite(others).sum() - effects
    if freedom < CHANGES_PER_EFFECT or last < LEAST_SHORTFALL["last"]:
        return False
    a_year_apart = np.abs((np.arange(len(others))[::-1] + 2) % year - 1) <= 1
    a_year_apart[-1] = False
    if (others[a_year_apart] > last / 2).any():
        return False
    padded = np.pad(np.nan_to_num(others), year + 1)
    shifts = [sign * year + slip for sign in (-1, 1) for slip in (-1, 0, 1)]
    recurs = (
        np.max([np.roll(padded, by) for by in shifts], axis=0)[year + 1 : -year - 1] > others / 2
    )
    usual = others[np.isfinite(others) & ~(recurs & (others > last))]
    spread = stats.median_abs_deviation(usual, scale="normal") * (1 + effects / freedom)
    # A median's efficiency is about a third of a variance's.
    return bool(last > usual.max() and stats.t.sf(last / spread, freedom / 3) < BY_CHANCE)
