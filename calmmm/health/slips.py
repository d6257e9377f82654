"""Slips in a table that would give a confident wrong answer. Each stops a fit before it starts."""

import warnings

from calmmm.design.case import Case
from calmmm.errors import InputError
from calmmm.health.copies import check_commissions, check_copies
from calmmm.health.partial import check_partial_periods
from calmmm.health.units import check_units
from calmmm.health.verdict import Check

CHECKS = (check_units, check_partial_periods, check_commissions, check_copies)


def find_slips(case: Case) -> list[Check]:
    # A series that never moves has statistics of NaN, which no threshold flags.
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        return [check(case) for check in CHECKS]


def require_no_slips(case: Case) -> None:
    failed = [check for check in find_slips(case) if check.status == "fail"]
    if failed:
        raise InputError("\n".join(check.advice for check in failed))
