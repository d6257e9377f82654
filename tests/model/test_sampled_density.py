"""The density that NUTS samples is the joint's own, whatever the options."""

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from own_components import Hyperbolic, PooledPower, Power
from reference import mixed_table

import calmmm as cm
from calmmm.components import Carryover, Saturation
from calmmm.model.centring import uncentred
from calmmm.model.coordinates import log_density, to_nodes
from calmmm.model.design.arrays import count_coordinates
from calmmm.support.runtime import tf

TABLE, COLUMNS = mixed_table(geos=("north", "south"), periods=12)
TABLES = {
    "geo": cm.read_data(TABLE, **COLUMNS),
    "national": cm.read_data(TABLE[::2], **COLUMNS | {"geo": None, "population": None}),
}
DAYS = ["2023-02-06", "2023-02-19"]
PRIOR = {"mean": 0.3, "sd": 0.1}
TEST = {"channel": "tv+video", "start": DAYS[0], "end": DAYS[1], "roi": 1, "se": 0.5}
FIRST_COST = {
    "saturation": {"search": "tanh"},
    "coefficient_priors": {"search": {"mean": 200, "sd": 50}},
    "first_cost_priors": {"search": {"mean": 20, "sd": 5}},
}
OPTIONS = {
    "preset": st.sampled_from(["meridian", "jin"]),
    "carryover": st.sampled_from([*Carryover.built_in(), Hyperbolic()]).map(lambda c: {"tv": c}),
    "saturation": st.sampled_from([*Saturation.built_in(), Power(), PooledPower()]).map(
        lambda curve: {"tv": curve, "video": curve}
    ),
    "slope": st.just({"email": 2}),
    "saturate_first": st.just({"email": True}),
    "time_varying": st.just({"tv": True}),
    "max_carryover_days": st.just({"email": 21}),
    "likelihood": st.just("student_t"),
    "outcome": st.just("log"),
    "knots": st.sampled_from([1, 3, 11]),
    "seasonality": st.just(1),
    "events": st.just({"fair": [DAYS]}),
    "holidays": st.just("US"),
    "leave_out": st.just(["2023-01-09"]),
    "holdout": st.just([["2023-03-13", "2023-03-26"]]),
    "experiments": st.sampled_from([[TEST], [TEST | {"channel": "tv", "se": 0.2}]]),
    "marginal_roi_priors": st.just({"video": PRIOR}),
    "cost_per_kpi_priors": st.just({"search": {"mean": 100, "sd": 20}}),
    "effect_priors": st.just({"price": "negative"}),
}
SPECS = st.fixed_dictionaries({}, optional=OPTIONS)


def assert_sampled_density_is_the_joints(table, options):
    model = cm.build_model(TABLES[table], cm.ModelSpec(**options))
    latent = len(model.arrays.latent_cells)
    size = count_coordinates(model.arrays) - latent
    position = np.random.default_rng(0).normal(0, 0.5, size + latent)

    def nodes_at(points):
        return to_nodes(model, uncentred(model, tf.constant(points))[0])[0]

    def flat_nodes(points):
        nodes = nodes_at(points).values()
        return np.hstack([np.reshape(value, (len(points), -1)) for value in nodes])

    steps = 1e-6 * np.eye(size, size + latent)
    jacobian = (flat_nodes(position + steps) - flat_nodes(position - steps)) / 2e-6
    joint = model.joint.log_prob(**nodes_at(position), **model.observations).numpy()

    # The density is Gaussian in the hidden cells, so values at a few points give its integral.
    units = np.eye(latent, size + latent, size)
    pairs = (units[:, None] + units).reshape(-1, size + latent)
    points = tf.constant(np.vstack([position, position + units, position + pairs]))
    found = log_density(model.structure, model.arrays, points).numpy()
    here, once, twice = found[0], found[1 : 1 + latent], found[1 + latent :]
    precision = once[:, None] + once - here - twice.reshape(latent, latent)
    slope = once - here + np.diag(precision) / 2
    peak = here + slope @ np.linalg.solve(precision, slope) / 2
    integral = peak - np.linalg.slogdet(precision / (2 * np.pi))[1] / 2

    normalised = integral - size * np.log(2 * np.pi) / 2
    assert normalised == pytest.approx(joint + np.linalg.slogdet(jacobian)[1], abs=1e-4)
    assert log_density(model.structure, model.arrays, points[0]).numpy() == pytest.approx(here)


@settings(max_examples=3)
@given(st.sampled_from(list(TABLES)), SPECS)
@example("geo", {"experiments": [TEST], "holdout": [DAYS], **FIRST_COST})
@example("geo", {"likelihood": "student_t", "outcome": "log", "leave_out": [DAYS]})
def test_for_some_mixes_of_options(table, options):
    assert_sampled_density_is_the_joints(table, options)


@pytest.mark.long
@pytest.mark.study
@settings(max_examples=40)
@given(st.sampled_from(list(TABLES)), SPECS)
def test_for_many_mixes_of_options(table, options):
    assert_sampled_density_is_the_joints(table, options)


@pytest.mark.long
@pytest.mark.parametrize(
    "options",
    [
        *({"carryover": form} for form in [*Carryover.built_in(), Hyperbolic()]),
        *({"saturation": form} for form in [*Saturation.built_in(), Power(), PooledPower()]),
    ],
    ids=str,
)
def test_for_every_component(options):
    assert_sampled_density_is_the_joints("geo", options | {"leave_out": [DAYS]})
