"""What is kept of each draw."""

from calmmm.model.baseline import sampled_baseline
from calmmm.model.carryover import Parameters
from calmmm.model.joint import Derived
from calmmm.model.likelihood import MarginalNormal
from calmmm.runtime import tf

DIMENSIONS = {
    "coefficient": ("channel", "geo"),
    "effect": ("regressor", "geo"),
    "drift": ("wave", "channel"),
    "test_roi": ("experiment",),
    "kpi": ("date", "geo"),
    **dict.fromkeys(["intercept", "noise"], ("geo",)),
    **dict.fromkeys(["trend", "season", "weekday", "knots"], ("date",)),
}
"""Anything else is by channel."""


def outputs(
    values: Parameters, derived: Derived, kpi: tf.Tensor, normals: tf.Tensor
) -> dict[str, tf.Tensor]:
    """One draw in full, with any integrated-out baseline drawn given `kpi`."""
    if isinstance(derived.kpi, MarginalNormal):
        trend, intercept = derived.kpi.draw_baseline(kpi, normals)
    else:
        trend, intercept = sampled_baseline(values, derived.loc)
    return {
        **derived.curves,
        **derived.series,
        "coefficient": derived.coefficient,
        "effect": derived.effect,
        "intercept": intercept,
        "noise": tf.sqrt(derived.variances.noise),
        "trend": trend,
        "incremental_outcome": derived.incremental_outcome,
        "test_roi": derived.test_roi,
    }
