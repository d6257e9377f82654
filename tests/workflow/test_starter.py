import numpy as np
import pandas as pd
import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st
from typer.testing import CliRunner

import calmmm as cm
from calmmm.cli import app
from calmmm.data.plans import read_plan
from calmmm.workflow.config import read_config
from calmmm.workflow.starter.writing import _inline

TABLE = cm.simulate(geos=3, periods=20).table
TABLE = TABLE.round(dict.fromkeys(TABLE.select_dtypes("number"), 2))
CHANNELS = ["search", "tv", "social", "video"]


def start(table, folder, *options):
    result = CliRunner().invoke(app, ["init", str(table), *options])
    assert result.exit_code == 0, result.output
    (folder / "config.yaml").write_bytes(result.stdout_bytes)
    return read_config(folder / "config.yaml").data, result.stdout


def test_every_guess_is_marked(tmp_path):
    TABLE.assign(other=np.arange(60)).to_csv(tmp_path / "t.csv")
    data, text = start(tmp_path / "t.csv", tmp_path)
    assert data.columns == cm.simulate(geos=3, periods=20).data.columns
    for line in ("kpi: revenue  # CHECK", "controls:  # CHECK", "#   - other"):
        assert line in text


def test_channels_that_usually_follow_demand_are_proposed(tmp_path):
    names = ["sem_spend", "Google Shopping spend", "affiliates cost", "research spend"]
    table = TABLE.rename(columns=dict(zip(CHANNELS, names, strict=True)))
    table.assign(organic_search=np.arange(60)).to_csv(tmp_path / "t.csv", index=False)
    data, text = start(tmp_path / "t.csv", tmp_path)
    assert "follows_demand:  # CHECK" in text
    spec = read_config(tmp_path / "config.yaml").spec
    assert spec.follows_demand == dict.fromkeys(["sem", "Google_Shopping", "affiliates"], True)
    assert "organic_search" in data.channels


def test_a_messy_long_export(tmp_path):
    long = TABLE.melt(["date", "geo", "revenue"], CHANNELS, "Channel", "Cost (€)")
    long["Channel"] = long["Channel"].replace("video", "Acme")
    long = long[long["Cost (€)"] > 0].assign(date=long["date"].dt.strftime("%d.%m.%Y"))
    text = "Export\n\n" + long.to_csv(sep=";", decimal=",", index=False) + "Total;;1;;2\n"
    (tmp_path / "t.csv").write_text(text, "cp1252")
    data, text = start(tmp_path / "t.csv", tmp_path, "--encoding", "cp1252")
    assert "missing_media: zero  # CHECK" in text
    np.testing.assert_allclose(data.summary()["spend"], long.groupby("Channel")["Cost (€)"].sum())


def test_a_media_name_is_not_spend_beside_named_spend(tmp_path):
    TABLE.rename(columns={"tv": "TV Cost", "search": "search_volume"}).to_csv(tmp_path / "t.csv")
    assert start(tmp_path / "t.csv", tmp_path)[0].channels == ["TV"]


def test_a_table_of_one_geo_is_national(tmp_path):
    TABLE[::3].to_csv(tmp_path / "t.csv")
    assert start(tmp_path / "t.csv", tmp_path)[0].is_national


def test_names_that_say_nothing(tmp_path):
    names = dict(
        zip(["geo", "revenue", *CHANNELS], ["no", "y", "a: b", "#", "[c", "~"], strict=True)
    )
    TABLE.rename(columns=names).drop([0, 3]).to_csv(tmp_path / "t.csv", index=False)
    data, text = start(tmp_path / "t.csv", tmp_path)
    assert (data.columns.kpi, data.channels) == ("y", ["a: b", "#", "[c", "~"])
    assert data.unobserved.sum() == 2
    assert "guessed as the largest column" in text


def test_a_config_that_needs_an_edit_says_so(tmp_path):
    TABLE.assign(tv=TABLE.index // 3).to_csv(tmp_path / "t.csv")
    result = CliRunner().invoke(app, ["init", str(tmp_path / "t.csv")])
    assert result.exit_code == 2
    assert "needs an edit" in result.stderr
    assert "national: true" in result.stderr
    assert yaml.safe_load(result.stdout)["data"]["kpi"] == "revenue"


@given(st.text(st.sampled_from("an1 #:,{}'\"\n\\\x85\u2028é\x1b") | st.characters(codec="utf-8")))
def test_text_stays_text(name):
    assert yaml.safe_load(f"k: [{_inline(name)}] # {_inline(name)}") == {"k": [name]}


@pytest.mark.parametrize(
    ("name", "kpi", "shape"),
    [
        ("meridian/national_all_channels.csv", "conversions", (1, 156, 5)),
        ("meridian/national_media_rf.csv", "conversions", (1, 156, 4)),
        ("meridian/geo_media.csv", "conversions", (20, 156, 4)),
        ("meridian/geo_media_rf.csv", "conversions", (20, 156, 4)),
        ("meridian/geo_all_channels.csv", "conversions", (40, 156, 5)),
        ("robyn/dt_simulated_weekly.csv", "revenue", (1, 208, 5)),
        ("mmm_stan/data.csv", "sales", (1, 209, 10)),
        ("bayesianmmm/mmm.csv", "sales", (1, 200, 3)),
        ("mmm_framework/geo_mff.csv", "Sales", (8, 91, 4)),
        ("amss/weekly.csv", "revenue", (1, 156, 2)),
        ("pymc_labs/small.csv", "y", (1, 104, 3)),
        ("matched_markets/salesandcost.csv", "sales", (100, 93, 1)),
        ("simmmulator/simulated_data.csv", "total_revenue", (1, 104, 4)),
    ],
)
def test_public_tables_run_as_printed(shared, tmp_path, name, kpi, shape):
    data, _ = start(shared / "data" / name, tmp_path)
    assert (len(data.geos), len(data.dates), len(data.paid_channels)) == shape
    table = pd.read_csv(shared / "data" / name)
    values = table[kpi] if kpi in table else table["VariableValue"][table["VariableName"] == kpi]
    assert data["kpi"][~data.unobserved].sum() == pytest.approx(values.sum())
    assert cm.check_data(data).passed


def test_the_public_plan_gets_its_real_fault(shared):
    data = read_config(shared / "cases/geo_all_channels.yaml").data
    plan = shared / "data/meridian/hypothetical_geo_all_channels.csv"
    with pytest.raises(cm.InputError, match=r"Fridays.*Mondays"):
        read_plan(plan, data)
    assert "No column could be the KPI" in CliRunner().invoke(app, ["init", str(plan)]).stderr


def test_likely_controls_and_the_dates_meaning(tmp_path):
    names = ["Markdown %", "store_count", "st_ct", "store_sales"]
    extra = dict(zip(names, np.random.default_rng(0).uniform(1, 2, (4, 60)), strict=True))
    TABLE.assign(**extra).rename(columns={"date": "Week ending"}).to_csv(tmp_path / "t.csv")
    data, text = start(tmp_path / "t.csv", tmp_path)
    assert data.columns.controls == ("price", *names[:3])
    assert "date_marks: end  # CHECK" in text


@pytest.mark.parametrize("without", ["date", ["revenue", "price", "population"], CHANNELS])
def test_a_config_is_printed_whatever_the_table_lacks(tmp_path, without):
    TABLE.drop(columns=without).to_csv(tmp_path / "t.csv", index=False)
    result = CliRunner().invoke(app, ["init", str(tmp_path / "t.csv")])
    assert (result.exit_code, "FILL IN" in result.stdout) == (2, True)
    assert yaml.safe_load(result.stdout)["data"]["path"] == str(tmp_path / "t.csv")


@pytest.mark.parametrize("name", ["campaigns.csv", "platforms.csv"])
def test_a_campaign_export_runs_as_printed(shared, tmp_path, name):
    data, _ = start(shared / "faults/campaign-export" / name, tmp_path)
    totals = [data["kpi"].sum(), *data.summary()["spend"]]
    assert totals == pytest.approx([491_513.34, 56_028.78, 55_758.19])
