"""Which days each row is for."""

import numpy as np
import pandas as pd
import pytest

import calmmm as cm
from calmmm.data.plans import read_plan
from calmmm.data.timeline import later_dates

DAY = pd.Timedelta(days=1)
DAYS = pd.DataFrame({"day": pd.date_range("2023-01-02", periods=1200)})
DAYS["tv"] = np.random.default_rng(0).uniform(1, 9, len(DAYS))
COLUMNS = {"date": "day", "kpi": "sales", "kpi_type": "revenue", "channels": {"tv": "tv"}}
WEEKS = {
    "fortnight": [2] * 30,
    "four-week period": [4] * 12 + [5] + [4] * 13,
    "retail month": [4, 4, 5] * 4 + [4, 4, 5] * 3 + [4, 5, 5] + [4, 4, 5],
    "retail month, long one first": [5, 4, 4] * 6,
}


def periods(weeks, marks="start"):
    edges = np.append(0, 7 * np.cumsum(weeks))
    dates = DAYS["day"].to_numpy()[edges[:-1] if marks == "start" else edges[1:] - 1]
    spend = np.add.reduceat(DAYS["tv"].to_numpy()[: edges[-1]], edges[:-1])
    return pd.DataFrame({"day": dates, "sales": 100 + np.arange(len(weeks)) % 7, "tv": spend})


@pytest.mark.parametrize("marks", ["start", "end"])
@pytest.mark.parametrize("kind", WEEKS)
def test_periods_of_several_weeks(kind, marks):
    table, count = periods(WEEKS[kind], marks), len(WEEKS[kind])
    columns = COLUMNS | {"date_marks": marks, "kpi_end": table["day"].max()}
    data = cm.read_data(table, **columns)
    assert kind.startswith(data.period)
    assert (data.calendar.lengths(np.arange(count)) / 7).tolist() == WEEKS[kind]
    days = DAYS["day"].to_numpy()[: 7 * sum(WEEKS[kind])]
    assert (np.bincount(data.calendar.number(days)) / 7).tolist() == WEEKS[kind]

    for rows in (DAYS, periods([1] * 170, marks).drop(columns="sales")):
        summed = cm.read_data([table.drop(columns="tv"), rows], **columns, sum_to="period")
        np.testing.assert_allclose(summed["spend"], data["spend"])
    earlier = cm.read_data(table[:-2], **columns)
    assert later_dates(earlier, 2).tolist() == table["day"][-2:].tolist()
    assert read_plan(table[-2:], earlier)["spend"].ravel().tolist() == table["tv"][-2:].tolist()
    with pytest.raises(cm.InputError, match="add any missing row"):
        cm.read_data(table.drop(5), **columns)


def test_the_first_monday_of_each_month_is_a_month():
    dates = pd.date_range("2023-01-01", periods=24, freq="WOM-1MON")
    assert cm.read_data(periods([4] * 24).assign(day=dates), **COLUMNS).period == "month"


@pytest.mark.parametrize(
    ("step", "span"),
    [
        ("2W-MON", "fortnight"),
        ("MS", "month"),
        ("QE", "quarter"),
        ("13W-MON", "quarter"),
        ("6MS", "half-year"),
        ("SMS", "half-month"),
    ],
)
def test_longer_periods_never_pass_for_weeks(step, span):
    weekly = periods([1] * 104)
    longer = pd.DataFrame({"day": pd.date_range("2023-01-01", "2024-12-20", freq=step), "tv": 9e4})
    files, keys = (
        [weekly.drop(columns="tv"), longer],
        {"align_dates": True, "missing_media": "zero"},
    )
    with pytest.raises(cm.InputError, match=f"'tv' .* a figure for each {span}, "):
        cm.read_data(files, **COLUMNS, **keys)
    data = cm.read_data(files, **COLUMNS, **keys, accept={"sparse": "tv"})
    assert data["spend"].sum() == longer["tv"].sum()


def test_nor_do_they_in_a_column_of_a_weekly_table():
    weekly = periods([1] * 104)
    monthly = weekly.assign(tv=weekly["tv"].where(weekly["day"].dt.day <= 7))
    with pytest.raises(cm.InputError, match="for each month"):
        cm.read_data(monthly, **COLUMNS, missing_media="zero")


@pytest.mark.parametrize("header", ["Week Ending", "wk_end_dt", "WeekEnding", "W/E", "date"])
def test_dates_that_end_a_week(header):
    weekly = periods([1] * 20, "end")
    files = [
        weekly.drop(columns="tv").rename(columns={"day": header}),
        {"path": DAYS[:140], "date": "day"},
    ]
    data = cm.read_data(files, **COLUMNS | {"date": header}, sum_to="week")
    assert data.columns.date_marks == "end"
    np.testing.assert_allclose(data["spend"].ravel(), weekly["tv"])


def test_a_sunday_may_start_or_end_a_week():
    weekly = periods([1] * 20, "end").drop(columns="tv")
    with pytest.raises(cm.InputError, match=r"Sundays, which may start or end.*`date_marks"):
        cm.read_data([weekly, DAYS[2:150]], **COLUMNS, sum_to="week")
    data = cm.read_data([weekly, DAYS[6:146]], **COLUMNS, sum_to="week")
    assert data["spend"][0].item() == pytest.approx(DAYS["tv"][6:13].sum())


@pytest.mark.long
@pytest.mark.study
@pytest.mark.filterwarnings("ignore::calmmm.HealthWarning")
def test_a_fifth_week_is_not_credited_to_media():
    errors = []
    for seed in range(6):
        market = cm.simulate(seed=seed, periods=260, channels=2, geos=4, flighted=0, noise=0.02)
        table, edges = market.table, np.append(0, np.cumsum([4, 4, 5] * 20))
        week = table["date"].factorize()[0]
        table["date"] = market.edges[edges[np.searchsorted(edges, week, "right") - 1]]
        how = dict.fromkeys(["revenue", *market.channels], "sum") | {
            "price": "mean",
            "population": "first",
        }
        fit = cm.fit(cm.read_data(table.groupby(["date", "geo"]).agg(how), **market.columns))
        roi = cm.Analyzer(fit).roi().summary()
        errors += list((roi["mean"] - market.true_roi) / roi["sd"])
    assert abs(np.mean(errors)) < 3 / np.sqrt(len(errors))


@pytest.mark.parametrize("header", ["Week Ending", "date"])
def test_weeks_that_end_on_sunday_join_those_that_start_on_monday(header):
    sales = periods([1] * 20, "end").drop(columns="tv").rename(columns={"day": header})
    ads = periods([1] * 20).drop(columns="sales")
    files = [sales, {"path": ads, "date": "day"}]
    data = cm.read_data(files, **COLUMNS | {"date": header}, align_dates=True)
    assert data["spend"].ravel().tolist() == ads["tv"].tolist()


def test_a_date_may_say_itself_that_it_ends_a_week():
    table = periods([1] * 20, "end")
    data = cm.read_data(table.assign(day=table["day"].dt.strftime("w/e %d/%m/%Y")), **COLUMNS)
    assert str(data.calendar.start(np.array(0))) == "2023-01-02"
