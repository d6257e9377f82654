"""Lining up every contrast as a channel of one short plan, for one call of the response."""

import numpy as np

from calmmm.design.arrays import Calibration, Plan
from calmmm.design.lift_tests import LiftTest
from calmmm.design.scales import Scales
from calmmm.design.strengths import Strength


def line_up(
    scales: Scales, strengths: list[Strength], tests: list[LiftTest]
) -> tuple[tuple[int, ...], Calibration]:
    """Each contrast's channel, and the arrays."""
    of_tests = [contrast for test in tests for contrast in test.contrasts]
    anchors = [strength.contrast for strength in strengths if strength.contrast]
    contrasts = list({id(contrast): contrast for contrast in anchors + of_tests}.values())
    contrasts.sort(key=lambda contrast: contrast.channel)
    channels = [contrast.channel for contrast in contrasts]
    length = max((len(contrast.weight) for contrast in contrasts), default=0)

    def lined_up(field: str) -> np.ndarray:
        stacked = np.zeros((length, len(contrasts), len(scales.kpi_scale)))
        for index, contrast in enumerate(contrasts):
            stacked[: len(contrast.weight), index] = getattr(contrast, field)
        return stacked

    def membership(groups: list[list]) -> np.ndarray:
        rows = [[any(c is member for member in group) for c in contrasts] for group in groups]
        return np.reshape(rows, (len(groups), len(contrasts))).astype(float)

    exposures = [
        lined_up(f) / scales.exposure_scale[channels] for f in ("exposure", "counterfactual")
    ]
    observed = [test for test in tests if all(test is not strength.test for strength in strengths)]
    return tuple(channels), Calibration(
        plans=Plan(np.concatenate(exposures, axis=2), np.tile(lined_up("frequency"), 2)),
        weights=lined_up("weight") * scales.kpi_scale,
        anchors=membership([[strength.contrast] for strength in strengths]),
        per_outcome=np.array([strength.per_outcome for strength in strengths], float),
        per_coefficient=np.outer([s.is_coefficient for s in strengths], scales.kpi_scale),
        members=membership([test.contrasts for test in tests]),
        observed=np.eye(len(tests))[[tests.index(test) for test in observed]],
        roi=np.array([test.roi for test in observed]),
        se=np.array([test.se_used for test in observed]),
    )
