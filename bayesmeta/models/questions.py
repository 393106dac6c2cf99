"""`mutual_information` and `kl_divergence`: check the arguments, then compute or sample."""

import numbers
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from typing import NamedTuple

import jax
import numpy as np

from bayesmeta.core.errors import InputError, TooLarge, blaming
from bayesmeta.core.figure import Figure
from bayesmeta.core.progress import on_request
from bayesmeta.core.sampling import Sampling
from bayesmeta.models.divergence import divergence_estimator
from bayesmeta.models.exact import exact_divergence, exact_information
from bayesmeta.models.graph import Names
from bayesmeta.models.information import Question, information_estimator
from bayesmeta.models.network.reader import Network, NotFinite
from bayesmeta.models.prepared import Arguments, Keywords, PreparedModel, as_prepared, in_float64
from bayesmeta.models.program import Model
from bayesmeta.models.sampler import DEFAULT_DRAWS, ModelSampler
from bayesmeta.models.selection import Selection
from bayesmeta.models.splitting import Rewritten, overlap, with_entries

MAX_EFFORT = 100

Sites = str | Iterable[str]


class _Asked(NamedTuple):
    """One model of a question, and what the question's names mean in it."""

    label: str | None  # in errors
    model: PreparedModel
    selections: dict[str, Selection]

    @property
    def sites(self) -> Names:
        return frozenset(selection.site for selection in self.selections.values())


def mutual_information(
    model: Model | PreparedModel,
    x: Sites,
    y: Sites,
    *,
    given: Sites = (),
    args: Arguments = (),
    kwargs: Keywords = None,
    method: str = "auto",
    draws: int | None = None,
    effort: float = 1.0,
    confidence: float = 0.99,
    seed: int = 0,
    progress: bool = False,
) -> Figure:
    """I(x; y | given) in nats, between sites of a NumPyro model.

    Args:
        model: A function that draws every site: it has no `obs` or `factor`. Or what `prepare`
            gives for one.
        x: The name of a site, sampled or deterministic, or a list of names. A name such as
            `"z[0]"` or `"z[1:]"` takes some entries of a site. `x` and `y` may overlap.
        y: The sites on the other side.
        given: The sites to condition on; `given` is empty by default.
        args: The positional arguments that the model is called with; `args` is empty by default.
            Calls that differ only in the arrays and floats among them share compiled programs.
        kwargs: Its keyword arguments, if `kwargs` is given.
        method: With `method="exact"` the states are summed, and with `"mcmc"` a lower and an upper
            bound are sampled. `"auto"` is exact if the sites depend on finite ones alone, and the
            sum is not too large.
        draws: The independent runs of the model behind a sampled interval; `draws` is 4096 by
            default.
        effort: From 1 to 100. The copies and temperatures behind each draw are multiplied by
            `effort`, which brings the lower and the upper bound closer. `draws` narrows the noise.
        confidence: A sampled interval holds the truth with the chance `confidence`.
        seed: The same `seed` gives the same interval.
        progress: With `progress=True`, a long call shows how far it has come, on standard error.

    Returns:
        A Figure. An end that cannot be bounded is 0 or infinite. Its `reason` says why, or that
        the bounds are far apart.

    Raises:
        InputError: If the model cannot be used. The message names the site and the cause.

    Example:
        >>> import bayesmeta as bm
        >>> import numpyro
        >>> import numpyro.distributions as dist
        >>> def channel():  # flips a fair bit one time in ten
        ...     sent = numpyro.sample("sent", dist.Bernoulli(0.5))
        ...     numpyro.sample("received", dist.Bernoulli(0.1 + 0.8 * sent))
        >>> round(bm.mutual_information(channel, "sent", "received").value, 6)
        0.368064
    """
    sampling = Sampling(method, draws, confidence, seed)
    _require_effort(effort)
    question = Question(_names("x", x), _names("y", y), _names("given", given, required=False))
    names = question.x | question.y | question.given
    with on_request(progress), in_float64():
        asked = _ask(None, model, args, kwargs, names, sampling)
        exact = _exactly(
            [asked], lambda read: exact_information(read[0], asked.selections, *question), sampling
        )
        if exact is not None:
            return exact
        return _first_that_works(
            lambda plain: [with_entries(asked.model.graph(), asked.selections, plain=plain)],
            lambda models: _sampled_information(models[0], question, sampling, effort),
            is_plain=_is_settled(asked, question),
        )


def kl_divergence(
    p: Model | PreparedModel,
    q: Model | PreparedModel,
    sites: Sites,
    *,
    args: Arguments = (),
    kwargs: Keywords = None,
    method: str = "auto",
    draws: int | None = None,
    effort: float = 1.0,
    confidence: float = 0.99,
    seed: int = 0,
    progress: bool = False,
) -> Figure:
    """D(p ‖ q) in nats, between the laws that two NumPyro models give to the same sites.

    Their other sites are integrated out, and need not match. The divergence is infinite if p
    gives mass where q gives none.

    Args:
        p: A model, as for `mutual_information`. The expectation is over the draws of `p`.
        q: The model that it is compared with; `q` must have the named sites too.
        sites: The name of a site or of its entries, or a list of them. The law of `sites` is their
            joint one.
        args: The positional arguments of both models. To give each its own `args`, prepare it.
        kwargs: The keyword arguments of both, if `kwargs` is given.
        method: With `method="exact"` the states are summed, and with `"mcmc"` a lower and an upper
            bound are sampled. `"auto"` is exact if the sites depend on finite ones alone, and the
            sum is not too large.
        draws: The independent runs of p behind a sampled interval; `draws` is 4096 by default.
        effort: From 1 to 100. The copies and temperatures behind each draw are multiplied by
            `effort`, which brings the lower and the upper bound closer. `draws` narrows the noise.
        confidence: A sampled interval holds the truth with the chance `confidence`.
        seed: The same `seed` gives the same interval.
        progress: With `progress=True`, a long call shows how far it has come, on standard error.

    Returns:
        A Figure. An end that cannot be bounded is 0 or infinite. Its `reason` says why, or that
        the bounds are far apart.

    Raises:
        InputError: If a model cannot be used. The message names it, the site and the cause.

    Example:
        >>> import bayesmeta as bm
        >>> import numpyro
        >>> import numpyro.distributions as dist
        >>> def coin(bias):
        ...     return lambda: numpyro.sample("flip", dist.Bernoulli(bias))
        >>> round(bm.kl_divergence(coin(0.5), coin(0.1), "flip").value, 6)
        0.510826
    """
    sampling, names = Sampling(method, draws, confidence, seed), _names("sites", sites)
    _require_effort(effort)
    with on_request(progress), in_float64():
        ours, theirs = both = [
            _ask(label, model, args, kwargs, names, sampling)
            for label, model in (("p", p), ("q", q))
        ]
        exact = _exactly(
            both, lambda read: exact_divergence(read, ours.selections, theirs.selections), sampling
        )
        if exact is not None:
            return exact
        _require_alike(ours.selections, theirs.selections)

        def rewrite(plain: bool) -> list[Rewritten]:
            models = []
            for asked in both:
                with blaming(asked.label):
                    models.append(with_entries(asked.model.graph(), asked.selections, plain=plain))
            is_alike = all(model.is_plain for model in models) or models[0].matches(models[1])
            return models if is_alike else rewrite(True)

        return _first_that_works(
            rewrite, lambda models: _sampled_divergence(models, names, sampling, effort)
        )


def _first_that_works(
    rewrite: Callable[[bool], list[Rewritten]],
    answer: Callable[[list[Rewritten]], Figure],
    *,
    is_plain: bool = False,
) -> Figure:
    """A density that a rewriting gives may be refused, as where the scale of some noise is 0.

    The question is then put to the model as it was written, which also names any true fault.
    """
    plain = None
    with suppress(InputError):
        models = rewrite(is_plain)
        if not all(model.is_plain for model in models):
            return answer(models)
        plain = models
    return answer(plain or rewrite(True))


def _is_settled(asked: _Asked, question: Question) -> bool:
    """Whether the graph shows the information to be 0, which a rewriting might hide."""
    if any(asked.selections[name].site != name for name in question.given):
        return False
    sides = (frozenset(asked.selections[name].site for name in side) for side in question)
    return asked.model.graph().separated(*sides)


def _sampled_information(
    model: Rewritten, question: Question, sampling: Sampling, effort: float
) -> Figure:
    question = Question(*map(model.sites, question))
    fit_key, draw_key = jax.random.split(jax.random.key(sampling.seed))
    draws, sites = sampling.draws or DEFAULT_DRAWS, frozenset().union(*question)
    source = ModelSampler(model.graph, draws, fit_key, sites, effort)
    if not model.is_plain:
        source.check_rare_runs()
    return information_estimator(source, question, sampling.confidence)(draw_key)


def _sampled_divergence(
    models: list[Rewritten], names: Names, sampling: Sampling, effort: float
) -> Figure:
    *fit_keys, draw_key = jax.random.split(jax.random.key(sampling.seed), 3)
    sources, sites, draws = [], models[0].sites(names), sampling.draws or DEFAULT_DRAWS
    for label, model, key in zip("pq", models, fit_keys, strict=True):
        with blaming(label):
            sources.append(ModelSampler(model.graph, draws, key, sites, effort))
            sources[-1].check()
            if not model.is_plain:
                sources[-1].check_rare_runs()
            sources[-1].require_densities(sites)
    return divergence_estimator(sources[0], sources[1], sites, sampling.confidence)(draw_key)


def _require_effort(effort: float) -> None:
    is_number = isinstance(effort, numbers.Real) and not isinstance(effort, bool)
    if not (is_number and 1 <= effort <= MAX_EFFORT):
        raise InputError(f"effort: expected a number from 1 to {MAX_EFFORT}, got {effort!r}")


def _names(argument: str, sites: Sites, *, required: bool = True) -> Names:
    names = list(sites) if isinstance(sites, Iterable) and not isinstance(sites, str) else [sites]
    if not all(isinstance(name, str) for name in names) or (required and not names):
        raise InputError(f"{argument}: expected a site's name or a list of them, got {sites!r}")
    return frozenset(map(str, names))


def _ask(
    label: str | None,
    model: Model | PreparedModel,
    args: Arguments,
    kwargs: Keywords,
    names: Names,
    sampling: Sampling,
) -> _Asked:
    with blaming(label):
        prepared = as_prepared(model, args, kwargs)
        if sampling.method == "mcmc":
            prepared.require_traced()
        return _Asked(label, prepared, prepared.select(names))


def _exactly(
    models: list[_Asked], answer: Callable[[list[Network]], Figure], sampling: Sampling
) -> Figure | None:
    """The answer from the models' networks, or None if the question is to be sampled."""
    if sampling.method == "mcmc":
        return None
    try:
        for asked in models:
            with blaming(asked.label):
                asked.model.require_finite(asked.sites)
        figure = _by_some_reading(models, answer)
    except (NotFinite, TooLarge) as error:
        if sampling.method == "exact":
            raise error.curing('use method="mcmc" for an interval') from None
        return None
    for asked in models:
        with blaming(asked.label):
            asked.model.check_the_rest()
    return figure


def _by_some_reading(models: list[_Asked], answer: Callable[[list[Network]], Figure]) -> Figure:
    readings = [asked.model.networks(asked.selections) for asked in models]
    networks: dict[int, Network] = {}
    refusals: list[TooLarge] = []
    while True:
        is_new = False
        for index, asked in enumerate(models):
            with blaming(asked.label):
                if network := next(readings[index], None):
                    networks[index], is_new = network, True
        if not is_new:
            raise refusals[0]
        try:
            for index, asked in enumerate(models):
                with blaming(asked.label):
                    for site in sorted(asked.sites):
                        networks[index].tables(site)
            return answer(list(networks.values()))
        except TooLarge as refusal:
            refusals.append(refusal.with_traceback(None))


def _require_alike(ours: Mapping[str, Selection], theirs: Mapping[str, Selection]) -> None:
    """Names that overlap are cut into parts, which must be the same parts in both models."""
    for site in sorted({selection.site for selection in (*ours.values(), *theirs.values())}):
        names = [name for name in ours if site in (ours[name].site, theirs[name].site)]
        places = [[side[name].places for name in names] for side in (ours, theirs)]
        is_same = all(ours[name].site == theirs[name].site for name in names)
        is_same = is_same and all(map(np.array_equal, *places))
        if not is_same and any(_overlap_within(side, site) for side in (ours, theirs)):
            raise InputError(
                f"sites: the named entries of '{site}' overlap, and differ between p and q",
                cure="name each entry once",
            )


def _overlap_within(selections: Mapping[str, Selection], site: str) -> bool:
    return overlap([own.places for own in selections.values() if own.site == site])
