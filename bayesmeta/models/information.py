"""A sampled interval for the mutual information between sites.

I(x; y | g) = E [log p(x, y, g) + log p(g) − log p(x, g) − log p(y, g)]. Each marginal is bounded
from both sides. A deterministic site has no density: it is replaced by its parents where that
changes nothing, and otherwise gets the bounds that need none.
"""

import math
from collections import Counter
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from jax import Array

from bayesmeta.core.figure import Figure, within
from bayesmeta.models import fitted_bounds
from bayesmeta.models.bounds import ZERO, Bounds, Sum, figure_of, one_side
from bayesmeta.models.evidence import Evidence
from bayesmeta.models.graph import Factor, Graph, Names
from bayesmeta.models.methods import METHODS, Method
from bayesmeta.models.sampler import ModelSampler

NOTHING: Names = frozenset()


class Question(NamedTuple):
    x: Names
    y: Names
    given: Names = NOTHING


def information_estimator(
    source: ModelSampler, question: Question, confidence: float, methods: Sequence[Method] = METHODS
) -> Callable[[Array], Figure]:
    """Fit and choose the bounds once. The result gives an independent interval for each key."""
    graph, question = source.graph, _simplify(source.graph, question)
    source.check()
    if graph.separated(*question):
        return lambda key: within(0)
    shared = _shared_continuous(source, question)
    if any(np.ptp(source.examples[name], axis=0).any() for name in shared):
        return lambda key: within(math.inf)
    bounds = _bounds(Evidence(source, source, methods), question)
    summands = source.summands(bounds)
    return lambda key: figure_of(*summands(key), source.count, confidence, bounds.reason)


def _simplify(graph: Graph, question: Question) -> Question:
    """The same information, with as few deterministic sites as the graph allows."""
    x, y, given = question
    known = graph.determined(given)
    question = Question(x - known, y - known, given)
    for part, names in question._asdict().items():
        x, y, given = question
        others = {"x": y, "y": x, "given": x | y}[part]
        for name in reversed(graph.ordered(names - graph.sampled(names))):
            parents = graph.sites[name].parents
            if name in graph.determined((names | given) - {name}):
                fewer = names - {name}
            elif graph.sites[name].is_copy or graph.separated(parents, others, names | given):
                fewer = names - {name} | parents
            else:
                continue
            return _simplify(graph, question._replace(**{part: fewer}))
    return question


def _shared_continuous(source: ModelSampler, question: Question) -> tuple[str, ...]:
    """The continuous sites that both sides hold, and that nothing that is given can reveal.

    The information is infinite if one of them varies.
    """
    graph, given = source.graph, question.given
    if graph.sampled(given) != given:
        return ()
    shared = graph.ordered(n for n in question.x & question.y if graph.sites[n].dimension)
    if shared:
        source.require_densities([*shared, *given])
    return shared


def _bounds(evidence: Evidence, question: Question) -> Bounds:
    graph = evidence.own.graph
    x, y, given = question = _simplify(graph, question)
    if graph.separated(*question):
        return ZERO
    if shared := _shared_continuous(evidence.own, question):
        return Bounds(reason=f"site '{shared[0]}' is continuous, and is on both sides")
    named = x | y | given
    if not (derived := graph.ordered(named - graph.sampled(named))):
        return evidence.bounds(_ratio(graph, [named, given], [x | given, y | given]))
    if graph.sampled(given) != given:  # the chain rule, which may be tighter either way round
        ways = [
            _bounds(evidence, Question(a, b | given)) - _bounds(evidence, Question(a, given))
            for a, b in ((x, y), (y, x))
        ]
        lower, upper = ways[0].lower + ways[1].lower, ways[0].upper + ways[1].upper
    else:
        x, y = (x, y) if graph.sampled(x) == x else (y, x)
        lower, upper = _lower(evidence, x, y, given), _upper(evidence, x, y, given)
    reason = f"site '{derived[0]}' is deterministic, so it has no density to bound this end with"
    return Bounds(lower, upper, reason)


def _lower(evidence: Evidence, x: Names, y: Names, given: Names) -> tuple[Sum, ...]:
    """Bounds that decode x from y, of which some site is deterministic."""
    source, graph = evidence.own, evidence.own.graph
    target, known = graph.ordered(x), graph.ordered(y | given)
    critic = Bounds(one_side(fitted_bounds.information_critic(source, target, known), "below"))
    lower = (critic - _bounds(evidence, Question(x, given))).lower
    is_scored = all(graph.sites[n].fills_its_space for n in x) and not source.flaws.keys() & (
        x | given
    )
    if is_scored and (decoder := fitted_bounds.decoder(source, target, known)):
        prior = evidence.bounds(_ratio(graph, [x | given], [given]))
        lower += (Bounds(one_side(decoder, "below")) - prior).lower
    if graph.sampled(x) and graph.sampled(y):
        lower += _bounds(evidence, Question(graph.sampled(x), graph.sampled(y), given)).lower
    return lower


def _upper(evidence: Evidence, x: Names, y: Names, given: Names) -> tuple[Sum, ...]:
    """A function of some sites tells no more than they do, nor more than its own entropy."""
    source, graph = evidence.own, evidence.own.graph
    upper = _bounds(evidence, Question(graph.sources(x), graph.sources(y), given)).upper
    for names in dict.fromkeys([x, y]):
        if all(graph.sites[name].discrete for name in names):
            upper += one_side(fitted_bounds.code_length(source, graph.ordered(names)), "above")
    return upper


def _ratio(graph: Graph, above: list[Names], below: list[Names]) -> Counter[Factor]:
    """A ratio of products of marginal densities, as the power of each factor."""
    powers: Counter[Factor] = Counter()
    for names in above:
        powers.update(graph.factors(names))
    for names in below:
        powers.subtract(graph.factors(names))
    return powers
