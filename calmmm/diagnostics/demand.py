"""Saying which channels' history is in doubt, as their spend may follow demand."""

from collections.abc import Iterator

import pandas as pd

from calmmm.errors import listed
from calmmm.model.evaluation.sample import SAMPLE, Sample
from calmmm.support.verdict import Check, Status

# From the first chance a doubt widens a 90% interval, and from the second it sets the median.
WORTH_SAYING = 0.1
LIKELY = 0.5


def check_demand(sample: Sample) -> Iterator[Check]:
    chances = overstated_chances(sample).sort_values(ascending=False)
    chances = chances[chances >= WORTH_SAYING]
    if chances.empty:
        return
    named = listed(f"{name} ({chance:.0%})" for name, chance in chances.items())
    advice = (
        "Spend may follow demand that the table does not record, so there is a chance that "
        f"history overstates {named}. The ROI allows for that. A lift test, or a control for "
        "demand such as query volume, would narrow it. If you know, set `follows_demand`."
    )
    likely = likely_overstated(sample)
    is_news = any(sample.spec.setting("follows_demand", name) is None for name in likely)
    status: Status = "warn" if is_news else "pass"
    yield Check(name="follows_demand", status=status, value=chances.max(), advice=advice)


def overstated_chances(sample: Sample) -> pd.Series:
    """By doubted channel."""
    return sample.is_overstated.mean(SAMPLE).to_series()


def likely_overstated(sample: Sample) -> list[str]:
    chances = overstated_chances(sample)
    return chances.index[chances >= LIKELY].tolist()
