"""What a kind of problem gives to the layers above it, which never branch on a kind."""

from __future__ import annotations

import math
import pkgutil
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from typing import TYPE_CHECKING, Any, Generic, Literal, Protocol, TypedDict, TypeVar

from bayesmeta.arithmetic.floats import Arithmetic, Array, Scalar
from bayesmeta.core.chart import Chart
from bayesmeta.core.figure import Figure
from bayesmeta.core.keys import Keys
from bayesmeta.core.problem import Problem, reader_of
from bayesmeta.core.sampling import Sampling
from bayesmeta.finite.formulas.setting import FiniteSetting, NetworkSetting
from bayesmeta.formula.declarations import Declarations
from bayesmeta.formula.tree import Term
from bayesmeta.kinds.numbers import Numbers

if TYPE_CHECKING:
    from hypothesis.strategies import SearchStrategy

Range = tuple[float, float]
ANY: Range = (-math.inf, math.inf)
NONNEGATIVE: Range = (0.0, math.inf)

# What `Kind.solve` and `Kind.simulate` make, and the rules of the kind's quantities read.
Exact = TypeVar("Exact", contravariant=True)
Sampled = TypeVar("Sampled", contravariant=True)
Form = Literal["rows", "joint", "box", "positive"]
Changes = dict[str, Any]  # dotted keys and their new values, as `Problem.replace` takes them


@dataclass(frozen=True)
class Quantity(Generic[Exact, Sampled]):
    """A named scalar that claims are written in.

    `exact` returns a scalar of its arithmetic, an int or a Fraction, `INFINITE` for an infinity
    proved from supports, or a Figure where there is no rule in balls. Either rule may raise
    TooLarge.
    """

    name: str
    symbol: str  # LaTeX that Matplotlib can draw
    meaning: str
    exact: Callable[[Exact], Scalar | Figure] | None = None
    sampled: Callable[[Sampled], Figure] | None = None
    range: Range | Callable[[Problem], Range] = ANY
    unit: str = ""  # "nats" for an information
    missing: Callable[[Problem], str | None] = lambda problem: None  # why it is not defined
    caveat: Callable[[Problem], str | None] = lambda problem: None  # for every result that uses it
    # What the rounding error of `exact` is relative to, besides the value itself.
    scale: Callable[[Problem], float] = lambda problem: 1.0
    listed: bool = True  # whether `quantities` gives it without being asked
    costliest: bool = False  # whether it is computed first, so that a refusal precedes the work
    optional: bool = False  # whether, unasked and too large, it is skipped instead of refused
    # What it is a name for. That is computed if there is no `exact` rule; if there is one, a claim
    # that writes the formula out gets the rule.
    formula: Term | None = None
    rational: bool = False  # whether `exact` works in fractions


class Details(TypedDict, total=False):
    """The fields of a Quantity after its rules, for functions that pass them on."""

    range: Range | Callable[[Problem], Range]
    unit: str
    missing: Callable[[Problem], str | None]
    caveat: Callable[[Problem], str | None]
    scale: Callable[[Problem], float]
    listed: bool
    costliest: bool
    optional: bool
    formula: Term | None
    rational: bool


@dataclass(frozen=True)
class Experiment:
    """The outcome of `bayesmeta run`."""

    results: Mapping[str, Figure]
    charts: Sequence[Chart] = ()


@dataclass(frozen=True)
class Tunable:
    """A key that the gradient search may move: `rows` of probabilities, one `joint` distribution,
    numbers in a `box` from 0 to `top`, or a `positive` number."""

    key: str
    form: Form
    top: Array | int = 1


@dataclass(frozen=True)
class Ladder:
    """An axis along which a problem grows: its rungs in rising order, and the one to start on."""

    name: str
    rungs: Sequence[Fraction | int | float]
    start: Fraction | int | float


Rungs = Mapping[str, Any]  # a rung of each ladder, by its name


@dataclass(frozen=True)
class Family:
    """Problems of a sort that theorists reach for. `keys` may raise TooLarge."""

    name: str
    ladders: Sequence[Ladder]
    keys: Callable[[Rungs], Changes]


@dataclass(frozen=True)
class SearchSpace:
    """How the counterexample search moves through the problems of a kind."""

    # Small problems that fix a shape and its zeros: for each shape, variants for the assumptions.
    templates: Callable[[], Sequence[Sequence[Changes]]]
    tunables: Callable[[Problem], Sequence[Tunable]]
    smaller: Callable[[Problem], Iterable[Changes]]  # changes that drop one part
    sizes: Sequence[str]  # the keys that a rate depends on
    families: Callable[[], Sequence[Family]]


@dataclass(frozen=True)
class Variables:
    """The random variables of a kind, for claims in the notation.

    A kind that can only sample them has no `setting`. Its one table is "loss", which holds the
    values that a loss can take or, if they are many, the ends and the middle of their range.
    """

    names: Callable[[], Mapping[str, object]]  # what `q` has beside the quantities
    setting: Callable[[Problem], FiniteSetting | NetworkSetting] | None
    table: Callable[[Numbers, str], Array]  # each table of the setting, in any arithmetic
    learner: str | None  # the key of the learner that reads samples


class SampledTerms(Protocol):
    def figure(
        self,
        term: Term,
        parameters: Mapping[str, Fraction],
        scalars: Callable[[Term | str], Figure | None],
    ) -> Figure:
        """`scalars` gives the figure of a quantity, by its name or by a term that spells it out."""
        ...


@dataclass(frozen=True, eq=False)
class Kind(Generic[Exact, Sampled]):
    """A kind of problem. Its module calls it `KIND`, and imports nothing heavy until asked."""

    name: str
    module: str
    read: Callable[[Keys], None]
    quantities: Mapping[str, Quantity[Exact, Sampled]]
    # A strategy for the keys of small problems, which adapts its shapes to the pinned keys.
    problems: Callable[[Mapping[str, Any]], SearchStrategy[Mapping[str, Any]]]
    # The objects that the rules read. Both are cheap to make, and cache what they compute.
    solve: Callable[[Numbers], Exact]
    simulate: Callable[[Problem, Sampling], Sampled]
    # Why the quantities that have both rules must be sampled for this problem, if they must.
    inexact: Callable[[Problem], str | None] = lambda problem: None
    rounding: Callable[[Problem], float] = lambda problem: 1e-12  # relative error of floats
    # -log2 of the smallest term that its quantities can hold, beyond what its numbers show.
    depth: Callable[[Problem], float] = lambda problem: 0.0
    # From what `simulate` made, the quantities of each run, where a claim must hold in each.
    runs: Callable[[Sampled], Sequence[Mapping[str, Figure]]] | None = None
    model: Callable[[Problem], Callable[[], object]] | None = None
    run: Callable[[Problem, Sampling], Experiment] | None = None
    # The names of the charts that `run` will give, so that their files can be checked before it.
    chart_names: Callable[[Problem], Sequence[str]] = lambda problem: ()
    describe: Callable[[Problem], Sequence[str]] | None = None  # in a few plain sentences
    search_space: SearchSpace | None = None
    variables: Variables | None = None
    sample_terms: Callable[[Sampled], SampledTerms] | None = None  # if they have no `setting`
    # The whole numbers that the shapes of other keys follow from, each with its least value.
    sizes: Mapping[str, int] = field(default_factory=lambda: {"n": 1, "m": 1})
    share: float = 1.0  # the part of `examples` that `verify` draws, for a costly kind
    trial_draws: int | None = None  # `draws` for those problems
    usual_effort: float | None = None  # of a search that `verify` makes without being asked
    # Where claims declare their own variables: the kind whose problems are made for one of them,
    # and whose `mismatch` says why another problem will not do.
    fitted: Callable[[Declarations], Kind[Exact, Sampled]] | None = None
    mismatch: Callable[[Problem], str | None] = lambda problem: None

    @property
    def has_learner(self) -> bool:
        """Whether its random variables are those of a learner, and not a lemma's own."""
        return self.variables is not None and self.variables.learner is not None

    def __reduce__(self) -> tuple[Callable[[str], object], tuple[str]]:
        return pkgutil.resolve_name, (f"{self.module}:KIND",)


def kind_of(problem: Problem) -> Kind[Any, Any]:
    kind = reader_of(problem)
    assert isinstance(kind, Kind)
    return kind


def lazy_strategy(package: str) -> Callable[[Mapping[str, Any]], SearchStrategy[Mapping[str, Any]]]:
    """`problems` of a kind's `strategies` module, so that Hypothesis loads on first use."""
    return lambda fixed: pkgutil.resolve_name(f"{package}.strategies:problems")(fixed)


def by_name(*quantities: Quantity[Exact, Sampled]) -> dict[str, Quantity[Exact, Sampled]]:
    return {quantity.name: quantity for quantity in quantities}


class HasNumbers(Protocol):
    @property
    def numbers(self) -> Numbers: ...


@dataclass(frozen=True)
class KeysOnly:
    """What `Kind.solve` makes where nothing but the problem's keys is known exactly."""

    numbers: Numbers

    @property
    def problem(self) -> Problem:
        return self.numbers.problem

    @property
    def ar(self) -> Arithmetic:
        return self.numbers.ar


def constant(key: str, symbol: str, meaning: str) -> Quantity[HasNumbers, object]:
    """A key of the problem as a quantity."""
    return Quantity(
        key.replace(".", "_"),
        symbol,
        meaning,
        exact=lambda solved: solved.numbers.constant(key),
        listed=False,
        rational=True,
    )
