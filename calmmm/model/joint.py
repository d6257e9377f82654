"""The joint distribution of parameters, KPI and lift tests."""

from collections.abc import Generator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from calmmm.design.arrays import Arrays, Structure
from calmmm.model import baseline, quantiles
from calmmm.model.likelihood import MarginalNormal
from calmmm.model.response import Parameters, respond, take
from calmmm.runtime import tf, tfd


class Derived(NamedTuple):
    """What follows from the sampled parameters, on the scale of the scaled KPI."""

    curves: dict[str, tf.Tensor]
    coefficient: tf.Tensor
    effect: tf.Tensor
    cycles: dict[str, tf.Tensor]
    incremental_outcome: tf.Tensor
    """By channel, in the user's units."""
    test_roi: tf.Tensor
    kpi: MarginalNormal


@dataclass(frozen=True, eq=False)
class Model:
    structure: Structure
    arrays: Arrays

    @property
    def joint(self) -> tfd.JointDistributionCoroutine:
        """Its nodes: the parameters, the scaled `kpi`, and `tests` if any are observed."""
        return tfd.JointDistributionCoroutine(self._generate)

    @property
    def observations(self) -> dict[str, tf.Tensor]:
        """The data, as values of the joint's last nodes."""
        roi = self.arrays.calibration.roi
        return {"kpi": self.arrays.kpi, **({"tests": roi} if roi.shape[0] else {})}

    def _generate(self) -> Generator[tfd.Distribution, tf.Tensor, None]:
        values = {}
        for name, splines in self.by_parameter(self.arrays.splines, axis=0).items():
            values[name] = yield tfd.JointDistribution.Root(quantiles.distribution(splines, name))
        for name, spread, _ in self.structure.deviations:
            zeros = tf.zeros_like(self.arrays.information[name])
            values[name] = yield tfd.Independent(
                tfd.Normal(zeros, values[spread][..., None]), 2, name=name
            )
        derived = self.derive(values)
        yield derived.kpi
        if "tests" in self.observations:
            calibration = self.arrays.calibration
            predicted = _apply(calibration.observed, derived.test_roi)
            yield tfd.Independent(tfd.Normal(predicted, calibration.se), 1, name="tests")

    def by_parameter(self, tensor: tf.Tensor, axis: int) -> dict[str, tf.Tensor]:
        names, sizes = zip(*self.structure.parameters, strict=True)
        return dict(zip(names, tf.split(tensor, list(sizes), axis), strict=True))

    def derive(self, values: Parameters) -> Derived:
        arrays, calibration = self.arrays, self.arrays.calibration
        curves = self._curve_parameters(values)
        response = respond(self.structure.curves, self.structure.lags, curves, arrays.plan)

        # Each quantity for a coefficient of 1, by geo. The coefficient that gives the sampled
        # strength follows by division.
        outcome = tf.reduce_sum(response * arrays.worth[:, None], -3)
        anchor = calibration.per_outcome[:, None] * outcome + calibration.per_coefficient
        channels = self.structure.contrast_channels
        if channels:
            contrasts = self._contrasts(curves)
            anchor += tf.reduce_sum(calibration.anchors[..., None] * contrasts[..., None, :, :], -2)
        pattern = tf.exp(values.get("channel_deviation", tf.zeros_like(anchor)))
        coefficient = (
            pattern * (values["strength"] / tf.reduce_sum(pattern * anchor, -1))[..., None]
        )
        test_roi = values["strength"][..., :0]
        if channels:
            lifts = tf.reduce_sum(take(coefficient, channels, -2) * contrasts, -1)
            test_roi = _apply(calibration.members, lifts)

        effect, cycles = self._effects(values), baseline.cycles(arrays.baseline, values)
        loc = tf.reduce_sum(coefficient[..., None, :, :] * response, -2)
        loc += tf.reduce_sum(effect[..., None, :, :] * arrays.regressors, -2)
        for cycle in cycles.values():
            loc += cycle[..., None]
        kpi = baseline.kpi_distribution(arrays.baseline, values, loc)
        incremental = tf.reduce_sum(coefficient * outcome, -1)
        return Derived(curves, coefficient, effect, cycles, incremental, test_roi, kpi)

    def _curve_parameters(self, values: Parameters) -> dict[str, tf.Tensor]:
        """Each by channel, and 1 for the channels whose curve does not have it."""
        parameters = {}
        for name in dict.fromkeys(n for curve in self.structure.curves for n in curve.parameters):
            has = np.array([name in curve.parameters for curve in self.structure.curves])
            padded = tf.concat([tf.ones_like(values[name][..., :1]), values[name]], -1)
            parameters[name] = take(padded, (has * has.cumsum()).tolist(), -1)
        tied = np.array([curve.tied_to_strength for curve in self.structure.curves], float)
        if tied.any():
            parameters["half_saturation"] *= 1 + tied * (values["strength"] - 1)
        return parameters

    def _contrasts(self, curves: Parameters) -> tf.Tensor:
        channels, calibration = self.structure.contrast_channels, self.arrays.calibration
        response = respond(
            [self.structure.curves[channel] for channel in channels],
            self.structure.lags,
            {name: take(value, channels, -1) for name, value in curves.items()},
            calibration.plans,
        )
        actual, counterfactual = tf.split(response, 2, axis=-1)
        return tf.reduce_sum((actual - counterfactual) * calibration.weights, -3)

    def _effects(self, values: Parameters) -> tf.Tensor:
        """By regressor and geo."""
        mean = values.get("effect", values["strength"][..., :0])[..., None]
        if "effect_deviation" not in values:
            return mean * tf.ones_like(self.arrays.kpi[0])
        deviation = values["effect_deviation"]
        deviation -= tf.reduce_sum(self.arrays.geo_weights * deviation, -1, keepdims=True)
        varying, common = tf.split(mean, [deviation.shape[-2], -1], axis=-2)
        varying *= tf.sqrt(1 + self.arrays.slack * tf.square(values["effect_spread"]))[..., None]
        return tf.concat([varying + deviation, common * tf.ones_like(self.arrays.kpi[0])], -2)


def _apply(matrix: tf.Tensor, vector: tf.Tensor) -> tf.Tensor:
    return tf.reduce_sum(matrix * vector[..., None, :], -1)
