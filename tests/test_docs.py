"""The manual's examples run, and its links lead somewhere."""

import re
import shlex
import subprocess
import sys

import pandas as pd
import pytest
from manual import DOCS, ROOT, blocks, run_python

import calmmm as cm
from calmmm.simulation.demo import write_demo

PAGES = [ROOT / "README.md", *sorted(DOCS.glob("*.md"))]
TUTORIAL = DOCS / "tutorial.md"
WITH_TESTS_OF_THEIR_OWN = [TUTORIAL, DOCS / "validation.md"]
LARGEST_PICTURE = 100_000


def prose(page):
    return re.sub(r"```.*?```", "", page.read_text(), flags=re.DOTALL)


@pytest.mark.long
@pytest.mark.filterwarnings("ignore::calmmm.HealthWarning")
@pytest.mark.parametrize(
    "page",
    [p for p in PAGES if blocks(p, "python") and p not in WITH_TESTS_OF_THEIR_OWN],
    ids=lambda p: p.stem,
)
def test_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_demo(tmp_path / "demo")
    run_python(page)


@pytest.mark.long
@pytest.mark.filterwarnings("ignore::calmmm.HealthWarning")
def test_the_tutorial_runs_and_finds_what_it_says(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = run_python(TUTORIAL)
    truth = names["market"].true_roi["search"]
    untested = cm.Analyzer(names["first_fit"]).roi().summary().loc["search"]
    tested = names["roi"].loc["search"]
    assert untested["lower"] < tested["lower"] < truth < tested["upper"] < untested["upper"]
    assert truth < tested["median"] < untested["median"]
    warned = {check.name for check in names["fit"].health.having("warn", "fail")}
    assert warned == {"history_bias[search]", "roi_is_prior"}
    assert names["plan"].probability_of_gain > 0.95

    command = f'calmmm() {{ {shlex.quote(sys.executable)} -m calmmm "$@"; }}\n'
    subprocess.run(["bash", "-ec", command + "".join(blocks(TUTORIAL, "sh"))], check=True)
    planned = pd.read_csv("plan/allocation.csv", index_col="channel")["optimal"]
    assert planned.to_dict() == pytest.approx(names["plan"].summary()["optimal"].to_dict(), 0.02)


def test_links_lead_somewhere():
    for page in PAGES:
        for name, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", prose(page)):
            target = page.parent / name if name else page
            assert target.exists(), (page, name)
            if anchor:
                titles = re.findall("^#+ (.*)", prose(target), re.MULTILINE)
                anchors = [re.sub(r"[^\w -]", "", t).lower().replace(" ", "-") for t in titles]
                assert anchor in anchors, (page, name, anchor)


def test_the_readme_links_to_every_page():
    linked = set(re.findall(r"\]\(docs/([^)#]+)", (ROOT / "README.md").read_text()))
    assert {page.name for page in DOCS.glob("*.md")} - linked == {"index.md"}


def test_every_picture_is_small_and_shown_with_alt_text():
    text = "".join(map(prose, PAGES))
    described = set(re.findall(r"!\[[^\]]+\]\((?:docs/)?pictures/([^)]+)\)", text))
    sizes = {picture.name: picture.stat().st_size for picture in DOCS.glob("pictures/*")}
    assert described == set(sizes)
    assert "![]" not in text
    assert max(sizes.values()) < LARGEST_PICTURE, sizes


def test_every_public_name_is_in_the_reference_once():
    entries = re.findall(r"^::: calmmm\.(\S+)$", (DOCS / "api.md").read_text(), re.MULTILINE)
    assert sorted(entries) == sorted(cm.__all__)
