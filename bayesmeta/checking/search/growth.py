"""Growing a problem of some family along whichever axis raises a claim's ratio."""

import math
from collections.abc import Callable, Iterator
from fractions import Fraction
from typing import NamedTuple

from bayesmeta.arithmetic.floats import fractions
from bayesmeta.core.errors import InputError, TooLarge
from bayesmeta.core.problem import (
    Problem,
    changed,
    count_numbers,
    functions_of,
    given,
    lookup,
    read,
)
from bayesmeta.kinds.kind import Changes, Family, Kind, Ladder, Rungs, kind_of

FLAT = 1e-9  # a change of the score that is only rounding
GAIN = 2e-5  # in the logarithm of the ratio, for a step to be worth taking
RISING = 0.01  # the same, over the last rung, for the ratio to be still rising
MOVES = (1, -1, 2, -2, 4, -4, 8)  # rungs; the longer ones pass a dip, as a logarithm makes
NUMBERS_A_LOOK = 150  # so many fractions take as long to read as a small problem takes in all
DOUBLINGS = tuple(2**k for k in range(15))
FACTORS = tuple(Fraction(4) ** k for k in range(-5, 6))

Place = tuple[int, ...]  # the index of a rung on each ladder
Height = Callable[[Problem], tuple[float, Problem]]  # the excess, and the problem as it was judged


class Sighting(NamedTuple):
    score: float  # the logarithm of the ratio, continued below where that is not positive
    problem: Problem | None
    too_large: bool = False
    as_made: bool = False  # whether no pin or assumption changed what the rungs made


class Edge(NamedTuple):
    """Where a ratio was still rising when its ladder, the effort or the size limit stopped it."""

    ratio: float
    family: str
    axis: str
    rung: Fraction | float


class Ascent:
    """Steepest ascent. A move that gained most last time is tried first, and others only when it
    no longer does, so a long climb along one axis costs a problem a rung."""

    def __init__(self, kind: Kind, family: Family, height: Height) -> None:
        self.family, self._kind, self._height = family, kind, height
        self.points: dict[Place, Sighting] = {}
        self._place = tuple(list(ladder.rungs).index(ladder.start) for ladder in family.ladders)
        self._gains = {  # as last seen; a long move waits until no short one gains much
            (axis, move): math.inf if abs(move) == 1 else RISING
            for move in MOVES
            for axis in range(len(self._place))
        }
        self._steps, self.finished = self._ascend(), not family.ladders
        self.spent = 0.0  # in small problems

    @property
    def best(self) -> Sighting:
        return self._at(self._place)

    def rungs(self, place: Place) -> Rungs:
        return {x.name: x.rungs[k] for x, k in zip(self.family.ladders, place, strict=True)}

    def _at(self, place: Place) -> Sighting:
        if place not in self.points:
            self.spent += 1
            try:
                keys = {"kind": self._kind.name, **self.family.keys(self.rungs(place))}
                problem = read(self._kind, keys)
                self.spent += count_numbers(problem) / NUMBERS_A_LOOK
                excess, fitted = self._height(problem)
                self.points[place] = Sighting(_score(excess), fitted, as_made=fitted == problem)
            except InputError as error:  # a table has one size, or the pins do not fit
                self.points[place] = Sighting(-math.inf, None, isinstance(error, TooLarge))
        return self.points[place]

    def _moved(self, axis: int, move: int, start: Place | None = None) -> Place | None:
        start = start or self._place
        rung = start[axis] + move
        if not 0 <= rung < len(self.family.ladders[axis].rungs):
            return None
        return (*start[:axis], rung, *start[axis + 1 :])

    def _gain(self, axis: int, move: int) -> float:
        place, nearest = self._moved(axis, move), self._moved(axis, 1 if move > 0 else -1)
        if place is None or nearest is None:
            return -math.inf
        if abs(move) > 1:  # a long move needs an axis that matters, and room along it
            half = self._moved(axis, move // 2) or nearest
            flat = abs(self._at(half).score - self.best.score) < FLAT and abs(move) > 2
            if self._at(half).too_large or flat:
                return -math.inf
        score = self._at(place).score
        if score == -math.inf or self.best.score == -math.inf:
            return min(score - self.best.score, 1e9) if score > -math.inf else -math.inf
        return (score - self.best.score) / math.sqrt(abs(move))

    def step(self) -> None:
        """Look at one more move, and take the best if that is now known."""
        self.finished = not next(self._steps, False)

    def _ascend(self) -> Iterator[bool]:
        """It pauses after each look, since a single one may be costly."""
        while True:
            fresh: set[tuple[int, int]] = set()
            while stale := [move for move in self._gains if move not in fresh]:
                leader = max(self._gains, key=self._gains.__getitem__)
                if leader in fresh and self._gains[leader] > GAIN:
                    break
                move = leader if leader not in fresh else max(stale, key=self._gains.__getitem__)
                self._gains[move] = self._gain(*move)
                fresh.add(move)
                yield True
            leader = max(self._gains, key=self._gains.__getitem__)
            if self._gains[leader] > GAIN and (place := self._moved(*leader)):
                self._place = place
                continue
            for place in self._trades():
                if self._at(place).score > self.best.score + GAIN:
                    self._place = place
                    break
                yield True
            else:
                return

    def _trades(self) -> Iterator[Place]:
        """Moves along two axes at once. A size that is at the limit may go on if another gives
        way, and a ratio may rise along a ridge, as where m grows while an event gets rarer."""
        if self.best.score == -math.inf:
            return
        assert self._kind.search_space is not None
        axes = range(len(self._place))
        near = {
            (a, way): self._at(p) for a in axes for way in (-1, 1) if (p := self._moved(a, way))
        }
        matter = [move for move, seen in near.items() if abs(seen.score - self.best.score) > FLAT]
        blocked = [move for move in matter if near[move].too_large]
        sizes = [self.family.ladders[a].name in self._kind.search_space.sizes for a in axes]
        growing = [(a, way) for a, way in matter if sizes[a] and way > 0]
        for axis, way in dict.fromkeys([*blocked, *growing]):
            for other, back in matter:
                gives_way = other != axis and not near[other, back].too_large
                if gives_way and (first := self._moved(other, back)):
                    yield from filter(None, (self._moved(axis, way * k, first) for k in (1, 2)))

    def edges(self) -> Iterator[Edge]:
        for axis, ladder in enumerate(self.family.ladders):
            rung = ladder.rungs[self._place[axis]]
            for way in (1, -1):
                ahead, behind = (self._moved(axis, move) for move in (way, -way))
                open_end = ahead is None and rung not in (0, 1, 2, math.inf)
                blocked = open_end or (ahead in self.points and self.points[ahead].too_large)
                blocked |= ahead is not None and ahead not in self.points  # the effort ran out
                last = self.points.get(behind) if behind else None
                if blocked and last and RISING < self.best.score - last.score < math.inf:
                    yield Edge(math.exp(self.best.score), self.family.name, ladder.name, rung)


def _score(excess: float) -> float:
    ratio = excess + 1
    if math.isnan(ratio) or ratio == -math.inf:
        return -math.inf
    return math.log(ratio) if ratio > 1e-9 else math.log(1e-9) + math.asinh(min(ratio, 0.0))


def around(problem: Problem, name: str) -> Family:
    """One problem as a family: at larger sizes, other betas and other scales of its loss."""
    space, keys = kind_of(problem).search_space, given(problem)
    assert space is not None
    ladders = {key: [max(lookup(problem, key), 1) * k for k in DOUBLINGS] for key in space.sizes}
    for tunable in space.tunables(problem):
        if tunable.form == "positive":
            ladders[tunable.key] = [lookup(problem, tunable.key) * k for k in FACTORS]
    starts = {key: lookup(problem, key) for key in ladders}
    axes = [
        Ladder(key, sorted({starts[key], *rungs}), starts[key]) for key, rungs in ladders.items()
    ]

    def changes(at: Rungs) -> Changes:
        scaled = (
            {"loss": (fractions(keys["loss"]) * at["loss scale"]).tolist()}
            if "loss" in keys
            else {}
        )
        own = {key: at[key] for key in ladders}
        return changed(keys, {**functions_of(problem), **own, **scaled})

    if "loss" in keys:
        axes.append(Ladder("loss scale", FACTORS, 1))
    return Family(name, axes, changes)
