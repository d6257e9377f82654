"""What is kept of each draw."""

from calmmm.model.joint import Model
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
    "test_roi": ("experiment",),
    "kpi": ("date", "geo"),
}
"""Anything else is by channel."""


def outputs(
    model: Model, values: Parameters, kpi: tf.Tensor, normals: tf.Tensor
) -> dict[str, tf.Tensor]:
    """One draw in full, with the baseline drawn given `kpi`. Sizes are on the scaled KPI."""
    derived = model.derive(values)
    trend, intercept = derived.kpi.draw_baseline(kpi, normals)
    return {
        **derived.curves,
        **derived.cycles,
        "coefficient": derived.coefficient,
        "effect": derived.effect,
        "intercept": intercept,
        "noise": tf.sqrt(derived.kpi.variances.noise),
        "trend": trend,
        "incremental_outcome": derived.incremental_outcome,
        "test_roi": derived.test_roi,
    }
