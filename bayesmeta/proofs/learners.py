"""What each variable of a learner depends on, whatever the learner and the data are."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from fractions import Fraction
from functools import cached_property

from bayesmeta.formula.interpreting import entry_at
from bayesmeta.formula.learner_names import CONSTANTS, EVERY_NAME, META, LearnerNames
from bayesmeta.formula.operators import NOTHING
from bayesmeta.formula.sorts import named
from bayesmeta.formula.tree import Term
from bayesmeta.proofs.graph import NodeGraph, Outcome, Vertex

Row = tuple[Outcome, ...]
# The names that are functions, with what each reads beside its arguments.
READS: dict[str, Sequence[str]] = {
    **dict.fromkeys((*CONSTANTS, "loss", "prediction", "train", "test", "meta_risk"), ()),
    **dict.fromkeys(("data", "target", "risk", "target_risk"), ("tau",)),
    **dict.fromkeys(("prior", "learner"), ("theta",)),
    "posterior": ("theta", "S"),
    "empirical_risk": ("S",),
    "pool": ("S", "ghost", "held_out"),
}


class LearnerGraph:
    """One learner. It sees θ, which for a single task and for the meta-learner is nothing.

    No one network shows both that U is independent of S, and that it is independent of the pairs.
    With `paired` the pairs come first, and U picks the samples from them.
    """

    def __init__(
        self,
        graph: NodeGraph,
        key: Hashable,
        names: LearnerNames,
        m: int,
        *,
        paired: bool,
        tau: Outcome = (),
        theta: Callable[[], Outcome] = tuple,
    ) -> None:
        self._graph, self._key, self._names, self._paired = graph, key, names, paired
        self.m, self.tau, self._theta = m, tau, theta

    def variable(self, name: str, arguments: Row) -> Outcome:
        if name == "m":
            return Fraction(self.m)
        if name not in READS:
            return getattr(self, name)
        inputs = tuple(getattr(self, part) for part in READS[name])
        if name in ("loss", "prediction") and self._holds_samples(arguments[1]):
            return tuple(self.variable(name, (arguments[0], z)) for z in arguments[1])  # pyright: ignore[reportGeneralTypeIssues]
        return self._graph.computed((name, type(self), inputs, arguments), inputs, arguments)

    def _holds_samples(self, z: Outcome) -> bool:
        return isinstance(z, tuple)

    def _named(self, name: str, outcome: Row) -> Row:
        self._graph.name(outcome, getattr(self._names, name))
        return outcome

    def _drawn(self, name: str, *parents: Outcome) -> Vertex:
        node = self._graph.drawn((self._key, name), *parents)
        self._graph.name(node, getattr(self._names, name))
        return node

    def _sample(self, role: Hashable, j: int) -> Outcome:
        return self._graph.drawn((self._key, role, j), self.tau)

    def _samples(self, role: str) -> Row:
        if not self._paired:
            return self._named(role, tuple(self._sample(role, j) for j in range(self.m)))
        inputs = enumerate(zip(self.pairs, self.U, strict=True))
        picked = (self._graph.computed((self._key, role, j), both) for j, both in inputs)
        return self._named(role, tuple(picked))

    @property
    def theta(self) -> Outcome:
        return self._theta()

    @cached_property
    def S(self) -> Row:
        return self._samples("S")

    @cached_property
    def ghost(self) -> Row:
        return self._samples("ghost")

    @cached_property
    def U(self) -> Row:
        return self._named(
            "U", tuple(self._graph.drawn((self._key, "U", j)) for j in range(self.m))
        )

    @cached_property
    def pairs(self) -> Row:
        def member(j: int, k: int) -> Outcome:
            if self._paired:
                return self._sample(("pairs", k), j)
            inputs = self.S[j], self.ghost[j], self.U[j]
            return self._graph.computed((self._key, "pairs", j, k), *inputs)

        return self._named("pairs", tuple((member(j, 0), member(j, 1)) for j in range(self.m)))

    @cached_property
    def held_out(self) -> Vertex:
        return self._drawn("held_out")

    @cached_property
    def W(self) -> Vertex:
        return self._drawn("W", self.S, self.theta)


class MetaGraph(LearnerGraph):
    """Its samples are the datasets of n tasks, and its W is θ."""

    def __init__(self, graph: NodeGraph, n: int, m: int, *, paired: bool) -> None:
        super().__init__(graph, "meta", LearnerNames(Term("meta"), META), n, paired=False)
        self._base_m, self._base_paired = m, paired
        self._tasks: dict[Hashable, LearnerGraph] = {}

    def task(self, tau: Outcome, prefix: str, tag: Term) -> LearnerGraph:
        """The base learner on the task `tau`. The others say how its variables are printed."""
        if tau not in self._tasks:
            names = LearnerNames(Term("task"), EVERY_NAME, prefix, tag)
            self._graph.name(tau, names.tau)  # pyright: ignore[reportArgumentType]
            self._tasks[tau] = LearnerGraph(
                self._graph,
                tau,
                names,
                self._base_m,
                paired=self._base_paired,
                tau=tau,
                theta=lambda: self.W,
            )
        return self._tasks[tau]

    def _task_at(self, role: Hashable, i: int) -> LearnerGraph:
        prefix, mark = ("training", "") if role == "S" else ("meta.ghost", "'")
        tag = named(NOTHING, str(i), f"{i}{mark}")
        return self.task(self._graph.drawn(("tau", role, i)), f"{prefix}[%s].", tag)

    def training(self, i: int) -> LearnerGraph:
        return self._task_at("S", entry_at(i, self.m))

    def _sample(self, role: Hashable, j: int) -> Outcome:
        dataset = self._task_at(role, j).S
        self._graph.name(dataset, getattr(self._names, str(role))[j], preferred=True)
        return dataset

    def _holds_samples(self, z: Outcome) -> bool:
        """Its loss is taken as one function, whether of a dataset or of a row of them."""
        return False

    @property
    def outputs(self) -> Row:
        return tuple(self.training(i).W for i in range(self.m))

    @property
    def tasks(self) -> Row:
        return tuple(self.training(i).tau for i in range(self.m))
