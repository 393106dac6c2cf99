"""Seeded property tests, for `tests/` and `validation/` alike."""

import hypothesis
from hypothesis.internal.conjecture import providers

hypothesis.settings.register_profile("seeded", deadline=None, database=None, derandomize=True)
hypothesis.settings.load_profile("seeded")

# Hypothesis also draws on the literals of whatever modules are loaded, so one seed would give
# other problems in each order of the tests. It has no setting for this.
providers._get_local_constants = lambda: providers._local_constants
