"""The form of each channel's response, and the priors on its carryover and saturation."""

from dataclasses import dataclass

import numpy as np

from calmmm.data.dataset import Data
from calmmm.design.assumptions import Assumption, default, positive
from calmmm.design.scales import Scales
from calmmm.spec import ModelSpec

MERIDIAN_MAX_LAG = 8
CARRYOVER_DAYS = 84


@dataclass(frozen=True)
class Curve:
    """How a channel responds. Channels with equal curves are computed together."""

    saturates_frequency: bool

    @property
    def parameters(self) -> tuple[str, ...]:
        return ("decay", "half_saturation", *(["slope"] if self.saturates_frequency else []))


def find_curves(data: Data) -> tuple[Curve, ...]:
    return tuple(Curve(bool(channel.frequency)) for channel in data.columns.channels.values())


def count_lags(data: Data, spec: ModelSpec) -> int:
    """The number of periods in which media has an effect, its own included."""
    days = spec.max_carryover_days
    if days is None:
        days = MERIDIAN_MAX_LAG * data.calendar.days if spec.preset else CARRYOVER_DAYS
    return min(round(days / data.calendar.days) + 1, len(data.dates))


def curve_assumptions(
    data: Data, spec: ModelSpec, scales: Scales, channel: int, curve: Curve
) -> list[Assumption]:
    name = data.channels[channel]
    assumptions = [_decay(data, spec, name), _half_saturation(data, spec, scales, channel, curve)]
    if "slope" in curve.parameters:
        assumptions.append(Assumption("slope", name, "Hill slope", default("LogNormal", 0.7, 0.4)))
    return assumptions


def _decay(data: Data, spec: ModelSpec, name: str) -> Assumption:
    days = data.calendar.days
    if name in spec.half_life_priors:
        stated = Assumption("decay", name, "half-life in days", spec.half_life_priors[name])
        return positive(stated, lambda half_life: 0.5 ** (days / half_life))
    unit, power = (data.calendar.period, 1) if spec.preset else ("week", days / 7)
    quantity = f"share of the effect kept after a {unit}"
    return Assumption("decay", name, quantity, default("Uniform", 0, 1), lambda kept: kept**power)


def _half_saturation(
    data: Data, spec: ModelSpec, scales: Scales, channel: int, curve: Curve
) -> Assumption:
    name = data.channels[channel]
    if curve.saturates_frequency:
        measure, unit, usual = "frequency", 1.0, default("LogNormal", 0.7, 0.4, 0.1)
    else:
        driver = "spend" if name in data.paid_channels else "exposure"
        price = data[driver][:, channel].sum() / data["exposure"][:, channel].sum()
        measure = f"{driver} a {data.calendar.period}"
        unit = price * scales.exposure_scale[channel].sum()
        usual = default("Normal", 0.8 * unit, 0.8 * unit, at_least=0.1 * unit, at_most=10 * unit)
    prior = spec.half_saturation_priors.get(name, usual)
    stated = Assumption("half_saturation", name, f"{measure} at half saturation", prior)
    return positive(stated, lambda level: np.divide(level, unit))
