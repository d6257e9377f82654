"""A spec with some of its experimental evidence taken out."""

from collections.abc import Collection, Mapping

from calmmm.spec import STRENGTHS, ModelSpec


def measured_channels(spec: ModelSpec) -> list[str]:
    """Those whose prior came from an experiment."""
    return [c for q in STRENGTHS for c, prior in spec.priors_on(q).items() if prior.measurements]


def without_priors(spec: ModelSpec, channels: Collection[str]) -> ModelSpec:
    """With the default prior on the strength of these channels."""

    def others(by_channel: Mapping) -> dict:
        return {name: value for name, value in by_channel.items() if name not in channels}

    return spec.replace(
        roi_calibration_period=others(spec.roi_calibration_period),
        **{f"{quantity}_priors": others(spec.priors_on(quantity)) for quantity in STRENGTHS},
    )
