"""The outcome of a set of checks."""

import math
from typing import Literal

import pandas as pd

from calmmm.validation import Frozen

Status = Literal["pass", "warn", "fail"]


class Check(Frozen):
    name: str
    status: Status
    value: float | None
    advice: str


def judge(name: str, value: float, sound: bool, otherwise: Status, advice: str) -> Check:
    """A check that gives its advice only if something is wrong."""
    return Check(
        name=name,
        status="pass" if sound else otherwise,
        value=value if math.isfinite(value) else None,
        advice="Nothing to do." if sound else advice,
    )


class Health(Frozen):
    """A failed check means that the numbers must not be used. A warning asks for a look."""

    checks: tuple[Check, ...]

    @property
    def passed(self) -> bool:
        return all(check.status != "fail" for check in self.checks)

    @property
    def verdict(self) -> str:
        if not self.passed:
            return "FAILED health checks: do not use these numbers."
        warnings = sum(check.status == "warn" for check in self.checks)
        return "Health checks passed" + (f", with {warnings} to look at." if warnings else ".")

    def summary(self) -> pd.DataFrame:
        return pd.DataFrame([dict(check) for check in self.checks]).set_index("name")

    def __repr__(self) -> str:
        problems = [check for check in self.checks if check.status != "pass"]
        return "\n".join(
            [self.verdict, *(f"- {c.name} ({c.status}): {c.advice}" for c in problems)]
        )

    __str__ = __repr__
