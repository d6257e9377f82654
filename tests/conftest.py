from pathlib import Path

import pytest
from hypothesis import settings
from reference import mixed_table

import calmmm as cm
import calmmm.runtime  # Ahead of any test's own import of TensorFlow, so its settings apply.

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")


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
