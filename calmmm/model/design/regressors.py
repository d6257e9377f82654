"""Which linear terms a model has."""

import numpy as np

from calmmm.components import regression
from calmmm.components.regression import Regressor
from calmmm.data.days import by_cell
from calmmm.errors import InputError, located
from calmmm.model.design.choices import Choices
from calmmm.model.design.lift_tests import LiftTest
from calmmm.model.design.peaks import Dated
from calmmm.model.design.strengths import usual_roi_prior


def find_regressors(choices: Choices, tests: list[LiftTest], dated: Dated) -> list[Regressor]:
    """All of them, those that vary by geo first."""
    regressors = _columns(choices) + _occasions(choices, dated) + _history_biases(choices, tests)
    for test in tests:
        cells = test.measured_cells()
        if cells.any():
            regressors.append(regression.TestedCells().regressor(choices.table, test.name, cells))
    if choices.data.is_national:
        regressors = [regressor._replace(geo_weights=None) for regressor in regressors]
    return sorted(regressors, key=lambda regressor: regressor.geo_weights is None)


def _columns(choices: Choices) -> list[Regressor]:
    data = choices.data
    events = choices.frame.events
    for name, days in events.items():
        with located(f"events.{name}"):
            if name in [*data.variables, *data.channels]:
                raise InputError("A column or a channel has this name. Rename the event.")
            if not np.ptp(days, axis=0).any():
                raise InputError("It covers none of the table's dates, or all. Correct it.")
    kinds: dict[str, regression.Column] = {
        **dict.fromkeys(data.variables, regression.Control()),
        **dict.fromkeys(data.columns.treatments, regression.Treatment()),
        **dict.fromkeys(events, regression.Event()),
    }
    return [
        kinds[name].regressor(choices.table, name, values, choices.spec.effect_priors.get(name))
        for name, values in (data.variables | events).items()
    ]


def _occasions(choices: Choices, dated: Dated) -> list[Regressor]:
    data = choices.data
    taken = dated.occasions.keys() & {*data.variables, *data.channels, *choices.spec.events}
    if taken:
        raise InputError(f"A holiday or a peak is called {min(taken)!r} too. Rename yours.")
    peaks = [
        regression.Peak().regressor(choices.table, peak.name, by_cell(peak.days, data))
        for peak in dated.peaks
    ]
    holidays = [
        regression.Holiday().regressor(choices.table, name, by_cell(days, data), dated.holiday_size)
        for name, days in dated.holidays.items()
    ]
    return peaks + holidays


def _history_biases(choices: Choices, tests: list[LiftTest]) -> list[Regressor]:
    data = choices.data
    spec = choices.spec
    tested = {data.channels[channel] for test in tests for channel in test.channels}
    if not spec.preset:
        tested.update(spec.measured_channels)

    def is_biased(channel: str) -> bool:
        if channel in tested:  # It takes its own name, and not `*`, to unshield a test.
            return spec.follows_demand.get(channel, True)
        # The default prior has its own way to doubt history.
        has_other_prior = spec.preset or spec.strength_prior(channel)
        return bool(has_other_prior and spec.setting("follows_demand", channel))

    usual_spend = data["spend"] - sum(test.departure_from_usual_spend() for test in tests)
    usual_roi = usual_roi_prior(data).mean()
    regressors = []
    for name in filter(is_biased, data.paid_channels):
        spend = usual_spend[:, data.channels.index(name)].clip(min=0)
        regressors += [
            regression.HistoryBias().regressor(choices.table, name, spend, usual_roi),
            regression.HistoryBend().regressor(choices.table, name, spend, usual_roi),
        ]
    return regressors
