"""Seeded property tests, for `tests/` and `validation/` alike."""

import gc

import hypothesis
import pytest

hypothesis.settings.register_profile("seeded", deadline=None, database=None, derandomize=True)
hypothesis.settings.load_profile("seeded")
gc.set_threshold(200_000)


@pytest.fixture(autouse=True)
def short_collections() -> None:
    """With JAX loaded, a full garbage collection takes a second. What earlier tests have left
    alive need not be looked at again."""
    gc.collect()
    gc.freeze()
