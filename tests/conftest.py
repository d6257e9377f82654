from dataclasses import replace
from pathlib import Path

import pytest
import xarray as xr
from hypothesis import settings
from reference import MIXED_SPEC, mixed_table

import calmmm as cm
import calmmm.support.runtime  # Ahead of any test's own TensorFlow, so its settings apply.

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")

# Compiling takes longer than sampling. Files that fit the same models run in one process, where
# they share fits and compiled programs.
SHARING = {
    "default model": [
        "analysis",
        "prediction",
        "health",
        "review",
        "roi_prior",
        "demand",
        "swaps",
        "budgets",
        "evidence",
        "report",
        "interface",
    ],
    "small market": ["command", "studies", "refits"],
}
# In these no two tests share a model, so each goes to whichever process is free.
APART = ["test_menu", "test_public_data"]


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    groups = {f"test_{name}": group for group, names in SHARING.items() for name in names}
    for item in items:
        if item.path.stem not in APART:
            item.add_marker(pytest.mark.xdist_group(groups.get(item.path.stem, item.path.stem)))


@pytest.fixture(scope="session")
def shared():
    folder = Path(__file__).parents[2] / "shared"
    if not folder.exists():
        pytest.skip("needs ../shared")
    return folder


@pytest.fixture(scope="session")
def mixed():
    table, columns = mixed_table()
    return cm.read_data(table, **columns)


@pytest.fixture(scope="session")
def mixed_fit(mixed):
    """Too short to converge, and so quick. For checks of arithmetic."""
    with pytest.warns(cm.HealthWarning):
        fit = cm.fit(mixed, MIXED_SPEC, draws=20, chains=2)
    # What so few draws seem to have learned is chance, and differs from one processor to another.
    return replace(fit, terms=fit.terms.assign(is_held=xr.zeros_like(fit.terms["is_held"])))


@pytest.fixture(scope="session")
def market_fit():
    return cm.fit(cm.simulate().data)
