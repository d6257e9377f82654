"""No input is passed over: each field changes the result, or is refused."""

import pickle
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from reference import mixed_table

import calmmm as cm
from calmmm.model.design.building import build_design
from calmmm.planning.request import Request
from calmmm.spec.model_spec import STRENGTHS
from calmmm.support.runtime import tf
from calmmm.support.verdict import Health, judge
from calmmm.workflow.config import parse_config

pytestmark = pytest.mark.filterwarnings("ignore::calmmm.HealthWarning")
TABLE, COLUMNS = mixed_table()
TABLES = [
    cm.read_data(TABLE, **COLUMNS),
    cm.read_data(TABLE[::3], **COLUMNS | {"geo": None, "population": None}),
]
DAYS, PRIOR = ["2023-03-06", "2023-04-02"], {"mean": 0.3, "sd": 0.1}
TEST = {"channel": "search", "start": DAYS[0], "end": DAYS[1], "roi": 2, "se": 0.3}
SETTLED = {"outcome": "additive", "peaks": False}  # Leaving these to the table takes longer.
OLD_TEST = TEST | {"start": "2021-03-01", "end": "2021-03-28"}


def by_channel(value):
    return st.sampled_from(["tv", "video", "search", "email", "*"]).map(lambda name: {name: value})


SPEC_FIELDS = {
    "preset": st.sampled_from(["meridian", "jin"]),
    "carryover": by_channel("binomial"),
    "saturation": by_channel("none"),
    "slope": by_channel(2.5) | by_channel({"mean": 2, "sd": 1}),
    "saturate_first": by_channel(True),
    "time_varying": by_channel(True),
    "likelihood": st.just("student_t"),
    "outcome": st.just("log"),
    "knots": st.integers(2, 9),
    "seasonality": st.integers(1, 4),
    "events": st.just({"fair": [DAYS]}),
    "holidays": st.sampled_from(["US", "DE"]),
    "follows_demand": by_channel(True),
    "leave_out": st.just([DAYS]),
    "holdout": st.just([DAYS]),
    "roi_calibration_period": st.just({"tv": DAYS}),
    "half_life_priors": by_channel({"mean": 10, "sd": 2}),
    "effect_priors": st.sampled_from(["price", "promo", "*"]).map(lambda name: {name: "negative"}),
    "max_carryover_days": st.sampled_from([0, 21, 140]),
    "experiments": st.just([TEST | {"channel": "tv"}]),
    "experiment_drift": st.just(0.5),
    **{
        f"{name}_priors": by_channel(PRIOR)
        for name in (*STRENGTHS, "half_saturation", "first_cost")
    },
}
CONTEXTS = st.fixed_dictionaries(
    {},
    optional={
        "saturation": st.sampled_from(["tanh", {"tv": "tanh"}]),
        "carryover": st.sampled_from(["none", {"search": "none"}, "delayed"]),
        "preset": st.just("meridian"),
        "experiments": st.just([OLD_TEST]),
        "roi_priors": st.just({"tv": {"mean": 2, "sd": 1}}),
    },
)
INTERVAL = {"se": None, "lower": 1.5, "upper": 2.5, "level": 0.9}
TEST_FIELDS = {
    "name": [{"name": "spring"}],
    "channel": [{"channel": "tv"}],
    "start": [{"start": "2023-03-09"}],
    "end": [{"end": "2023-03-30"}],
    "measured_until": [{"measured_until": "2023-04-04"}],
    "geos": [{"geos": "south"}],
    "share": [{"share": 0.4}],
    "method": [{"method": "time"}, {"method": "user"}],
    "spend_change": [{"spend_change": 900}, {"spend_change": -900}],
    **{name: [{name: 2.2}] for name in ("roi", "cost_per_kpi", "lift", "lift_percent")},
    "se": [{"se": 0.4}],
    "lower": [{"lower": 1.2}],
    "upper": [{"upper": 2.9}],
    "level": [{"level": 0.8}],
    "se_factor": [{"se_factor": 2}],
}
LATER = {"start": "2023-08-07", "end": "2023-10-01"}
REQUEST_FIELDS = {
    "by_geo": True,
    "start": "2023-03-06",
    "end": "2023-06-05",
    "flighting": TABLE[30:60],
    "extrapolate": True,
    "prices": {"tv": 1.3},
    "frequency": "best",
    "bounds": 0.01,
    "fixed": ["tv"],
    "free": ["search"],
    "groups": {"both": {"channels": ["tv", "video"], "down": 0, "up": 0}},
    "geo_bounds": 0,
    "budget": 1.2e6,
    "margin": 0.01,
    "target_roi": 0.01,
    "target_marginal_roi": 1e3,
    "target_outcome": 1,
    "worst": 0.1,
    "plans": {"mine": {"tv": 0}},
    "force": False,
}


def design_of(data, **fields):
    """All that the posterior depends on, or None if it is refused."""
    try:
        design = build_design(data, cm.ModelSpec(**SETTLED | fields))
    except cm.InputError:
        return None
    arrays = [np.asarray(array).tobytes() for array in tf.nest.flatten(design.arrays)]
    return design.structure, arrays, design.terms["experiment"].to_numpy().tolist()


def test_every_field_is_tried():
    # `peaks` counts where a table has one: see test_peaks.py.
    assert {*SPEC_FIELDS, "peaks"} == cm.ModelSpec.model_fields.keys()
    # `confirmed` lifts a refusal: see test_slips.py.
    assert {*TEST_FIELDS, "confirmed"} == cm.Experiment.model_fields.keys()
    assert REQUEST_FIELDS.keys() == Request.model_fields.keys()


@pytest.mark.parametrize("field", SPEC_FIELDS)
@settings(max_examples=8)
@given(st.sampled_from(TABLES), CONTEXTS, st.data())
def test_each_field_of_a_spec_counts(field, data, context, choices):
    changed = design_of(data, **context | {field: choices.draw(SPEC_FIELDS[field])})
    assert changed is None or changed != design_of(data, **context) or field in context


@pytest.mark.parametrize("field", TEST_FIELDS)
@settings(max_examples=6)
@given(
    st.sampled_from(TABLES),
    st.sampled_from([{}, INTERVAL, {"geos": "north"}, {"share": 0.5}, {"spend_change": -500}]),
    st.data(),
)
def test_each_field_of_a_lift_test_counts(field, data, context, choices):
    before = cm.Experiment(**TEST | context)
    change = choices.draw(st.sampled_from(TEST_FIELDS[field]))
    if field == "method":  # Whichever is not the default.
        change = {"method": "user" if before.uses_table_sales else "time"}
    changed = design_of(data, experiments=[TEST | context | change])
    # A national table has no geos, so beside `share` they are a remark, as the log says.
    is_remark = field == "geos" and data.is_national and before.share
    assert changed is None or is_remark or changed != design_of(data, experiments=[before])


@pytest.fixture(scope="module")
def analyzer():
    """Unlike a short fit's, the prior's draws are the same on every processor."""
    failed = Health(checks=[judge("any", 0, False, otherwise="fail")])
    return cm.Analyzer(replace(cm.sample_prior(TABLES[0], draws=100), health=failed))


@pytest.mark.parametrize("field", REQUEST_FIELDS)
def test_each_field_of_a_request_counts(analyzer, field):
    def answer(ask, **request):
        try:
            result = ask(**{"force": True} | request)
        except cm.InputError:
            return None
        return repr(result.summary()), repr(getattr(result, "plans", str)())

    if field == "free":
        terms = analyzer.fit.terms.assign(is_held=lambda terms: terms["channel"] == "search")
        analyzer = cm.Analyzer(replace(analyzer.fit, terms=terms))
    change = {field: REQUEST_FIELDS[field]}
    assert answer(analyzer.optimize, **change) != answer(analyzer.optimize, bounds=0.3)
    if field != "plans":
        plans = {"plans": {"more": {"tv": 9e5}}}
        changed = answer(analyzer.compare_plans, **plans | change)
        assert changed != answer(analyzer.compare_plans, **plans) or field == "by_geo"


def test_a_star_stands_for_the_channels_with_no_prior_or_test_of_their_own():
    spec = cm.ModelSpec(roi_priors={"*": PRIOR}, share_priors={"tv": PRIOR}, experiments=[TEST])
    named = spec.replace(roi_priors={"video": PRIOR})
    assert design_of(TABLES[0], **dict(spec)) == design_of(TABLES[0], **dict(named))


def test_a_specs_mappings_cannot_be_changed():
    mine = {"tv": PRIOR}
    spec = cm.ModelSpec(roi_priors=mine)
    mine.clear()
    for mapping in (spec.roi_priors, cm.ModelSpec().carryover, TABLES[0].columns.channels):
        with pytest.raises(TypeError, match="frozen"):
            mapping["tv"] = "none"
    assert pickle.loads(pickle.dumps(spec)) == spec == cm.ModelSpec(roi_priors={"tv": PRIOR})


def test_a_second_model_block_adds_to_the_first_but_cannot_overrule_it(tmp_path):
    text = "data: {}\nmodel:\n  follows_demand: {tv: true}\nsampling: {}\nmodel: {knots: 4}\n"
    (path := tmp_path / "config.yaml").write_text(text)
    spec = cm.ModelSpec(follows_demand={"tv": True}, knots=4)
    assert parse_config(path).read_spec(tmp_path) == spec
    path.write_text(text + "model: {knots: 5}\n")
    with pytest.raises(cm.InputError, match="Line 6 repeats 'knots'"):
        parse_config(path)


def test_yaml_as_people_write_it(tmp_path):
    (path := tmp_path / "config.yaml").write_text(
        "data: {}\ntracking: false\nsampling: {draws: 1e3}\nmodel:\n  roi_priors:\n"
        "    tv: &usual {mean: 2, sd: 1}\n    search: {sd: 3, <<: *usual}\n"
    )
    blocks = parse_config(path)
    assert (blocks.tracking, blocks.sampling.draws) == (None, 1000)
    assert blocks.read_spec(tmp_path).roi_priors["search"] == cm.priors.log_normal(2, 3)
