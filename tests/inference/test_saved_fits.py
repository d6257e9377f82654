"""Users hold fits like these, so never write the files again."""

import json
from pathlib import Path

import numpy as np
import pytest
from saved_options import answers, later_plan

import calmmm as cm
from calmmm.model.terms import recorded_priors

FIXTURES = Path(__file__).parents[1] / "fixtures"

pytestmark = pytest.mark.filterwarnings("ignore::calmmm.HealthWarning")


def assert_same_answers(fit, expected):
    found = answers(fit)
    assert found.keys() == expected.keys()
    for question, numbers in expected.items():
        least = 1e-7 * np.abs(numbers).max()
        np.testing.assert_allclose(found[question], numbers, 1e-6, least, err_msg=question)


@pytest.mark.parametrize("path", sorted(FIXTURES.glob("options/*.nc")), ids=lambda path: path.stem)
def test_fits_of_0_2_1_keep_their_answers(path):
    assert_same_answers(cm.load(path), json.loads(path.with_suffix(".json").read_text()))


@pytest.mark.parametrize("version", [4, 5])
def test_a_later_fit_keeps_its_answers_and_its_plan(version):
    fit = cm.load(FIXTURES / f"format_{version}.nc")
    expected = json.loads((FIXTURES / f"format_{version}.json").read_text())
    assert_same_answers(fit, expected["answers"])
    analyzer = cm.Analyzer(fit)
    assert analyzer.roi().summary()["evidence"].to_dict() == expected["evidence"]
    plan = analyzer.optimize(force=True)
    assert plan.held == expected["held"]
    np.testing.assert_allclose(plan.spend, expected["plan"], rtol=1e-3)
    forecast = analyzer.predict(later_plan(fit.data), usual=True, by="period").summary()
    np.testing.assert_allclose(forecast, expected["forecast"], rtol=1e-6)


@pytest.mark.parametrize("name", [path.stem for path in sorted(FIXTURES.glob("options/*.nc"))])
def test_a_migrated_record_is_what_a_new_fit_would_save(name):
    """Where a default has changed since 0.2.1, the spec states the old one."""
    saved = cm.load(FIXTURES / "options" / f"{name}.nc")
    spec = saved.spec.replace(
        max_carryover_days=(saved.terms["lags"].item() - 1) * saved.data.calendar.days,
        peaks=False,
        roi_priors={
            row.subject: row.prior for row in recorded_priors(saved.terms) if row.node == "roi"
        },
    )
    fresh = cm.list_priors(saved.data, spec).terms
    for record in ("curve", "link", "noise", "baseline"):
        old, new = (list(map(json.loads, np.ravel(t[record]))) for t in (saved.terms, fresh))
        assert old == new
    for column in ("parameter", "node", "of_channel", "intercept_variance"):
        assert saved.terms[column].to_numpy().tolist() == fresh[column].to_numpy().tolist()


def test_no_answer_reads_a_default(monkeypatch, tmp_path):
    name = "default"
    cm.load(FIXTURES / "options" / f"{name}.nc").save(tmp_path / "model.nc")
    monkeypatch.setattr("calmmm.model.design.choices.Choices.__init__", None)
    monkeypatch.setattr("calmmm.components.baseline.LEVEL_SD", None)
    monkeypatch.setattr("calmmm.components.regression.HistoryBias.prior", None)
    fit = cm.load(tmp_path / "model.nc")
    assert_same_answers(fit, json.loads((FIXTURES / "options" / f"{name}.json").read_text()))
    analyzer = cm.Analyzer(fit)
    assert analyzer.predict(later_plan(fit.data), usual=True).draws.notnull().all()
    assert (
        len(analyzer.next_tests([{"channel": "search", "periods": 2}], force=True).summary()) == 1
    )
