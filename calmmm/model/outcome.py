"""The one outcome function. Parameters and a media plan go in, and the expected KPI comes out.

    KPI = link(baseline + sum of effect x regressor + sum of coefficient x response)

Every ROI, lift test, forecast and budget is a difference between two plans. All of it is
TensorFlow, so it can be differentiated in any parameter and in any cell of the plan.
"""

import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple, Self

import numpy as np

from calmmm.components.carryover import Carryover, NoCarryover
from calmmm.components.link import Link
from calmmm.components.parameters import Values
from calmmm.components.saturation import NoSaturation, Saturation
from calmmm.support.tensors import Array, Tensor, take, tf


class MediaPlan(NamedTuple):
    """Media by period, channel and geo. Exposure is scaled."""

    exposure: Array
    frequency: Array
    waves: Array  # With a first dimension more: the waves along which effectiveness may drift.


@dataclass(frozen=True)
class Curve:
    """How a channel responds. Channels with equal curves are computed together."""

    carryover: Carryover
    lags: int
    saturation: Saturation
    saturates: Literal["stock", "media", "frequency"] = "stock"
    """What saturation acts on: the adstock, media before its carryover, or frequency."""
    drifts: bool = False

    @property
    def parameter_names(self) -> tuple[str, ...]:
        names = (*self.carryover.parameter_names, *self.saturation.parameter_names)
        return (*names, "drift") if self.drifts else names

    @property
    def carryover_alone(self) -> "Curve":
        return Curve(self.carryover, self.lags, NoSaturation())

    @property
    def saturation_alone(self) -> "Curve":
        return Curve(NoCarryover(), 1, self.saturation)

    def in_two_steps(self) -> tuple["Curve", "Curve"]:
        """Two curves that give this one when run in turn. The first is linear in exposure."""
        nothing = Curve(NoCarryover(), 1, NoSaturation())
        if self.saturates == "stock":
            return self.carryover_alone, replace(self.saturation_alone, drifts=self.drifts)
        return (nothing, self) if self.saturates == "media" else (self, nothing)

    def respond(self, parameters: Values, plan: MediaPlan) -> Tensor:
        def adstock(media: Tensor) -> Tensor:
            own = {name: parameters[name] for name in self.carryover.parameter_names}
            return self.carryover.adstock(media, self.lags, **own)

        def saturate(media: Tensor) -> Tensor:
            own = {name: parameters[name] for name in self.saturation.parameter_names}
            return self.saturation.respond(media, **own)

        if self.saturates == "stock":
            response = saturate(adstock(plan.exposure))
        elif self.saturates == "media":
            response = adstock(saturate(plan.exposure))
        else:
            response = adstock(plan.exposure * saturate(plan.frequency))
        if self.drifts:
            response *= tf.exp(tf.reduce_sum(plan.waves * parameters["drift"], -4))
        return response

    def to_json(self) -> str:
        records = {"carryover": self.carryover.record(), "saturation": self.saturation.record()}
        return json.dumps(vars(self) | records)

    @classmethod
    def from_json(cls, text: str) -> Self:
        fields = json.loads(text)
        fields["carryover"] = Carryover.restore(fields["carryover"])
        fields["saturation"] = Saturation.restore(fields["saturation"])
        return cls(**fields)


class Outcome(NamedTuple):
    effects: Tensor  # By period, channel and geo: each channel's part of `linear`.
    linear: Tensor  # By period and geo: the sum of all effects.
    kpi: Tensor


def expected_outcome(
    curves: Sequence[Curve],
    link: Link,
    parameters: Values,
    plan: MediaPlan,
    regressors: Tensor,
    baseline: Tensor,
) -> Outcome:
    """Over the periods of `regressors`. The plan may start earlier, for its carryover."""
    response = respond(curves, parameters, plan)[..., -regressors.shape[-3] :, :, :]
    linear = add_effects(parameters, response, regressors, baseline)
    return Outcome(media_effects(parameters, response), linear, link.to_kpi(linear))


def respond(curves: Sequence[Curve], parameters: Values, plan: MediaPlan) -> Tensor:
    """The first step: each channel's response, which is its effect for a coefficient of 1."""
    order = []
    responses = []
    for curve in dict.fromkeys(curves):
        channels = [index for index, other in enumerate(curves) if other == curve]
        own_parameters = {
            name: take(parameters[name], channels, -1)[..., None, :, None]
            for name in curve.parameter_names
        }
        own_plan = MediaPlan(*(take(array, channels, -2) for array in plan))
        responses.append(curve.respond(own_parameters, own_plan))
        order += channels
    # A curve with no parameters has no batch of its own.
    batch = max((response.shape[:-3] for response in responses), key=len)
    responses = [tf.broadcast_to(each, [*batch, *each.shape[-3:]]) for each in responses]
    return take(tf.concat(responses, -2), np.argsort(order).tolist(), -2)


def media_effects(parameters: Values, response: Tensor) -> Tensor:
    return parameters["coefficient"][..., None, :, :] * response


def add_effects(
    parameters: Values, response: Tensor, regressors: Tensor, baseline: Tensor
) -> Tensor:
    """The second step. The joint takes the two apart, as it solves the coefficients in between."""
    media = tf.reduce_sum(media_effects(parameters, response), -2)
    regression = tf.reduce_sum(parameters["effect"][..., None, :, :] * regressors, -2)
    return media + regression + baseline
