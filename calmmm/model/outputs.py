"""What is kept of each draw."""

from calmmm.model.baseline import sampled_baseline
from calmmm.model.joint import Derived
from calmmm.model.likelihood import MarginalNormal
from calmmm.model.response import Parameters
from calmmm.runtime import tf

DIMENSIONS = {
    "coefficient": ("channel", "geo"),
    "effect": ("regressor", "geo"),
    "intercept": ("geo",),
    "noise": ("geo",),
    "trend": ("date",),
    "season": ("date",),
    "weekday": ("date",),
    "knots": ("date",),
    "drift": ("wave", "channel"),
    "test_roi": ("experiment",),
    "kpi": ("date", "geo"),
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
