"""What the kinds of meta-RL share: the `[[mdp]]` blocks, and their exact returns."""

import math
from fractions import Fraction
from typing import NamedTuple

from bayesmeta.arithmetic.floats import RATIONALS, Array
from bayesmeta.core import limits
from bayesmeta.core.keys import MAX_ENTRIES, ROW_TOLERANCE, Keys
from bayesmeta.core.limits import Limit
from bayesmeta.core.problem import Problem
from bayesmeta.kinds.kind import NONNEGATIVE, HasNumbers, Quantity, constant
from bayesmeta.kinds.numbers import Numbers

MAX_MDPS = 1000
MAX_HORIZON = 10_000
TRANSITIONS = Limit(MAX_ENTRIES, "numbers in all")


class MdpShape(NamedTuple):
    mdps: int
    states: int
    actions: int


class MdpTables(NamedTuple):
    """All the blocks, in one arithmetic."""

    start: Array  # [mdp, s]
    transition: Array  # [mdp, s, a, s']
    reward: Array  # [mdp, s, a]
    gamma: Array
    horizon: int


def read_mdps(keys: Keys, *, logged: bool = False) -> MdpShape:
    """Read the `[[mdp]]` blocks. The first sets the states and actions of all.

    With `logged`, each block has a table `data[s][a]`, which sums to 1 as a whole.
    """
    blocks = keys.blocks("mdp", most=MAX_MDPS)
    states = actions = None
    for block in blocks:
        block.allow("start", "transition", "reward", *(["data"] if logged else []))
        states = len(block.rows("start", state=states))
        actions = len(block.rows("transition", state=states, action=actions, successor=states)[0])
        block.array("reward", low=0, high=1, state=states, action=actions)
        if logged:
            _read_data(block, states, actions)
        entries = len(blocks) * states * actions * states
        TRANSITIONS.require(entries, "mdp: the transition tables have")
    assert states and actions  # there is at least one block
    return MdpShape(len(blocks), states, actions)


def _read_data(block: Keys, states: int, actions: int) -> None:
    data = block.array("data", low=0, state=states, action=actions)
    total = sum(map(sum, data))
    if abs(total - 1) > ROW_TOLERANCE:
        raise block.error("data", f"the whole table sums to {float(total):.10g}, not 1")
    block.put("data", tuple(tuple(entry / total for entry in row) for row in data))


def read_discount(keys: Keys) -> None:
    """Read `gamma` and `horizon`, for returns that are collected at h = 0..horizon."""
    keys.number("gamma", low=0, high=1)
    keys.integer("horizon", low=0, high=MAX_HORIZON)


def shape_of(problem: Problem) -> MdpShape:
    reward = problem.mdp[0].reward
    return MdpShape(len(problem.mdp), len(reward), len(reward[0]))


def stacked(numbers: Numbers, name: str) -> Array:
    """One table of every block, such as `reward`, along a new first axis."""
    blocks = range(len(numbers.problem.mdp))
    return numbers.ar.xp.stack([numbers.array(f"mdp.{k}.{name}") for k in blocks])


def tables_of(numbers: Numbers) -> MdpTables:
    blocks = (stacked(numbers, name) for name in ("start", "transition", "reward"))
    return MdpTables(*blocks, gamma=numbers.array("gamma"), horizon=numbers.problem.horizon)


def returns(numbers: Numbers, policies: Array) -> Array:
    """J[mdp, p] = E Σ_{h=0..horizon} γ^h r(s_h, a_h), for policies[p, s, a], with 0^0 = 1."""
    mdps, states, actions = shape_of(numbers.problem)
    tables, slowness = tables_of(numbers), numbers.ar.slowness
    what = f"horizon: the returns of {len(policies):,} policies in {mdps:,} MDPs take"
    backups = tables.horizon * mdps * len(policies) * states * actions * states
    limits.RETURNS_WORK.require(backups * slowness, what)
    if numbers.ar is RATIONALS:  # a fraction grows at each step, and costs its length squared
        growth = max(map(_words, tables.transition)) + max(map(_words, policies))
        words = tables.horizon * (growth + _words(tables.gamma))
        limits.RETURNS_WORK.require(int(backups * words**2), f"{what}, in fractions,")
    return induction(tables, policies[None])


def _words(table: Array) -> float:
    """The length of the common denominator of some fractions, in machine words."""
    return math.log2(math.lcm(*(Fraction(x).denominator for x in table.flat))) / 64


def induction(tables: MdpTables, policies: Array) -> Array:
    """J[mdp, p] for policies[mdp, p, s, a], by V = E_a [r + γ E V'] from the last step back."""
    mdps, states, actions = tables.reward.shape
    weights = policies.transpose(0, 2, 3, 1)  # [mdp, s, a, p]
    reward = tables.reward[..., None]
    transition = tables.transition.reshape(mdps, states * actions, states)
    value = (weights * reward).sum(axis=2)  # [mdp, s, p]
    for _ in range(tables.horizon):
        onward = (transition @ (value * tables.gamma)).reshape(mdps, states, actions, -1)
        value = (weights * (reward + onward)).sum(axis=2)
    return (tables.start[..., None] * value).sum(axis=1)


def return_range(numbers: Numbers) -> Array:
    """R = Σ_{h=0..horizon} γ^h. Summing, unlike the closed form, loses nothing near γ = 1."""
    gamma = numbers.array("gamma")
    total = 1 + gamma * 0
    for _ in range(numbers.problem.horizon):
        total = 1 + gamma * total
    return total


GAMMA = constant("gamma", r"\gamma", "the discount")
RETURN_RANGE: Quantity[HasNumbers, object] = Quantity(
    "return_range",
    "R",
    "the largest possible return: the sum of the discounts over the horizon",
    exact=lambda solved: return_range(solved.numbers),
    range=NONNEGATIVE,
)
