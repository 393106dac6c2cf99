"""Refusing work that is too large, before any of it is done.

A cost is counted as an integer, and held against a `Limit`. The budgets of running time are all
here, so that they can be compared. A limit on the size of one input stands beside its reader.
"""

from typing import NamedTuple

from bayesmeta.core.errors import TooLarge
from bayesmeta.core.numbers import magnitude

HUGE = 10**300  # counts stop here, so that counting is never slow


class Limit(NamedTuple):
    """At most so many of a unit, such as operations."""

    most: int
    unit: str

    def admits(self, amount: int) -> bool:
        return amount <= self.most

    def require(self, amount: int, what: str, *, cure: str | None = None) -> None:
        """Refuse an amount that is past the limit.

        `what` leads up to the amount, as "256 draws take" does to "3.1e+12 operations".
        """
        if not self.admits(amount):
            raise self.refusal(amount, what, cure=cure)

    def refusal(self, amount: int | None, what: str, *, cure: str | None = None) -> TooLarge:
        """The error for an amount past the limit; None if the counting stopped there."""
        if amount is None:
            size = "too many"
        elif amount >= HUGE:
            size = f"more than {magnitude(HUGE)}"
        else:
            size = magnitude(amount)
        return TooLarge(
            f"{what} {size} {self.unit}; the limit is {magnitude(self.most)}", cure=cure
        )

    def divided_by(self, factor: int) -> "Limit":
        """The limit for work of which each unit costs `factor` times as much."""
        return Limit(self.most // max(factor, 1), self.unit)


# An operation is a multiply-add of floats, or takes about as long.
EXACT_WORK = Limit(2 * 10**9, "operations")  # one exact quantity: about 15 s
EXACT_CELLS = Limit(4 * 10**7, "cells")  # its largest array: with temporaries, up to 2 GiB
ENUMERATION_WORK = Limit(4 * 10**9, "operations")  # making the tables of a NumPyro model
FINITE_SAMPLING_WORK = Limit(2 * 10**10, "operations")  # drawing training sets from tables
FINITE_SAMPLING_CELLS = Limit(8 * 10**7, "cells")  # and what is kept of them
RETURNS_WORK = Limit(2 * 10**9, "operations")  # the exact returns of policies in MDPs
SIMULATION_WORK = Limit(10**13, "operations")  # the runs of a generative problem
FUNCTION_WORK = Limit(10**15, "operations")  # with a user's own learner, which a GPU may run
EXCESS_RISK_WORK = Limit(10**11, "operations")  # the outputs of a convex learner
META_GRADIENT_WORK = Limit(10**12, "operations")  # a meta-gradient experiment
STREAM_WORK = Limit(10**10, "operations")  # the runs of a Gaussian stream
CHANGEPOINT_WORK = Limit(2 * 10**10, "operations")  # Bayesian changepoint detection in them
