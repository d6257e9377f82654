"""The units that the model works in, all taken from the data."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from calmmm.data.dataset import Data, place
from calmmm.design.presets import preset_of
from calmmm.errors import InputError, located, require_known
from calmmm.spec import Cells, ModelSpec


class Scales(NamedTuple):
    kpi: np.ndarray
    """By date and geo: (the KPI or its log - center) / scale. Zero in hidden cells."""
    hidden: np.ndarray
    """By date and geo: the cells whose KPI the fit must not see."""
    kpi_center: np.ndarray
    kpi_scale: np.ndarray
    kpi_slope: np.ndarray
    """By geo: the KPI that one scaled unit stands for, at the KPI's usual level."""
    level: np.ndarray
    """By geo: the usual size of the KPI."""
    exposure_scale: np.ndarray
    """By channel and geo."""


def find_scales(data: Data, spec: ModelSpec) -> Scales:
    scaling, population = preset_of(spec).scaling, data["population"]
    hidden = hidden_cells(data, spec)
    if (~hidden).sum(axis=0).min() < 2:
        raise InputError("`leave_out` and `holdout` leave a geo with nothing to fit. Narrow them.")
    # Meridian's scales count hidden cells. Ours must not: a lockdown would distort them.
    kpi = data["kpi"] if scaling == "per_head" else np.where(hidden, np.nan, data["kpi"])
    level = np.nanmean(np.abs(kpi), axis=0)
    if spec.outcome == "log":
        kpi = np.log(_require_positive(data, np.where(hidden, np.nan, kpi)))
        center = np.nanmean(kpi, axis=0)
        scale = np.nanstd(kpi - center) * np.ones_like(level)
    elif scaling == "per_head":
        center, scale = (f(kpi / population) * population for f in (np.mean, np.std))
    elif scaling == "unit_range":
        center, scale = np.zeros_like(level), level
    else:
        center = np.nanmean(kpi, axis=0)
        scale = level * np.nanstd((kpi - center) / level)
    return Scales(
        kpi=np.where(hidden, 0, (kpi - center) / scale),
        hidden=hidden,
        kpi_center=center,
        kpi_scale=scale,
        kpi_slope=scale * level if spec.outcome == "log" else scale,
        level=level,
        exposure_scale=_exposure_scale(data, scaling, level),
    )


def hidden_cells(data: Data, spec: ModelSpec) -> np.ndarray:
    with located("holdout"):
        held_out = cell_mask(data, spec.holdout)
    return held_out | ignored_cells(data, spec)


def held_out_cells(data: Data, spec: ModelSpec) -> np.ndarray:
    """The hidden cells whose KPI is scored."""
    return hidden_cells(data, spec) & ~ignored_cells(data, spec)


def ignored_cells(data: Data, spec: ModelSpec) -> np.ndarray:
    """The hidden cells whose KPI is not even scored."""
    with located("leave_out"):
        return cell_mask(data, spec.leave_out) | data.unobserved


def cell_mask(data: Data, selections: tuple[Cells, ...]) -> np.ndarray:
    mask = np.zeros(data["kpi"].shape, bool)
    for cells in selections:
        mask |= np.outer(data.window(cells.start, cells.end), geo_mask(data.geos, cells.geos))
    return mask


def geo_mask(geos: Sequence[str], chosen: Sequence[str]) -> np.ndarray:
    """Which geos are chosen. To choose none is to choose all."""
    require_known("geo", chosen, geos)
    return np.isin(geos, chosen or geos)


def effect_base(data: Data, spec: ModelSpec) -> np.ndarray:
    """By date and geo: the KPI that one small unit of effect adds."""
    return data["kpi"].clip(min=0) if spec.outcome == "log" else np.ones_like(data["kpi"])


def ratio(top: np.ndarray, bottom: np.ndarray, otherwise: np.ndarray | float) -> np.ndarray:
    return np.where(bottom > 0, top / np.where(bottom > 0, bottom, 1), otherwise)


def _require_positive(data: Data, kpi: np.ndarray) -> np.ndarray:
    for period, geo in np.argwhere(kpi <= 0)[:1]:
        raise InputError(
            f"A log outcome needs a KPI above zero, but {data.columns.kpi!r} is "
            f"{kpi[period, geo]:g} {place(data.dates[period], data.geos[geo])}. "
            "Put that date in `leave_out`, or use the additive outcome."
        )
    return kpi


def _exposure_scale(data: Data, scaling: str, level: np.ndarray) -> np.ndarray:
    """Exposure in a typical active period, or for `unit_range` in the busiest."""
    size = data["population"] if data.columns.population or scaling == "per_head" else level
    scales = []
    for channel, exposure in zip(
        data.columns.channels.values(), data.media("exposure").swapaxes(0, 1), strict=True
    ):
        # The same exposure in every geo is a national figure, or a rate such as GRPs.
        is_rate = channel.driver != channel.spend and not np.ptp(exposure, axis=1).any()
        per = np.ones_like(size) if is_rate and scaling != "per_head" else size
        active = (exposure / per)[exposure > 0]
        scales.append(per * (active.max() if scaling == "unit_range" else np.median(active)))
    return np.array(scales)
