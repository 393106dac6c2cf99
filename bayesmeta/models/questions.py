"""`mutual_information` and `kl_divergence`: check the arguments, then compute or sample."""

from collections.abc import Callable, Iterable, Mapping
from typing import NamedTuple

import jax
import numpy as np

from bayesmeta.core.errors import InputError, TooLarge, blaming
from bayesmeta.core.figure import Figure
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
from bayesmeta.models.splitting import overlap, with_entries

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
    confidence: float = 0.99,
    seed: int = 0,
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
        kwargs: Its keyword arguments, if `kwargs` is given.
        method: With `method="exact"` the states are summed, and with `"mcmc"` a lower and an upper
            bound are sampled. `"auto"` is exact if the sites depend on finite ones alone, and the
            sum is not too large.
        draws: The independent runs of the model behind a sampled interval; `draws` is 4096 by
            default.
        confidence: A sampled interval holds the truth with the chance `confidence`.
        seed: The same `seed` gives the same interval.

    Returns:
        A Figure. An end that cannot be bounded is 0 or infinite, and its `reason` says why.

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
    question = Question(_names("x", x), _names("y", y), _names("given", given, required=False))
    names = question.x | question.y | question.given
    with in_float64():
        asked = _ask(None, model, args, kwargs, names, sampling)
        exact = _exactly(
            [asked], lambda read: exact_information(read[0], asked.selections, *question), sampling
        )
        if exact is not None:
            return exact
        graph, standing = with_entries(asked.model.graph(), asked.selections)
        question = Question(*(_sites_for(side, standing) for side in question))
        fit_key, draw_key = jax.random.split(jax.random.key(sampling.seed))
        draws = sampling.draws or DEFAULT_DRAWS
        source = ModelSampler(graph, draws, fit_key, _sites_for(names, standing))
        return information_estimator(source, question, sampling.confidence)(draw_key)


def kl_divergence(
    p: Model | PreparedModel,
    q: Model | PreparedModel,
    sites: Sites,
    *,
    args: Arguments = (),
    kwargs: Keywords = None,
    method: str = "auto",
    draws: int | None = None,
    confidence: float = 0.99,
    seed: int = 0,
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
        confidence: A sampled interval holds the truth with the chance `confidence`.
        seed: The same `seed` gives the same interval.

    Returns:
        A Figure. An end that cannot be bounded is 0 or infinite, and its `reason` says why.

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
    with in_float64():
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
        *fit_keys, draw_key = jax.random.split(jax.random.key(sampling.seed), 3)
        sources, sites = [], names
        for asked, key in zip(both, fit_keys, strict=True):
            with blaming(asked.label):
                graph, standing = with_entries(asked.model.graph(), asked.selections)
                sites = _sites_for(names, standing)
                sources.append(ModelSampler(graph, sampling.draws or DEFAULT_DRAWS, key, sites))
                sources[-1].check()
                sources[-1].require_densities(sites)
        return divergence_estimator(sources[0], sources[1], sites, sampling.confidence)(draw_key)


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


def _sites_for(names: Names, standing: Mapping[str, Names]) -> Names:
    return frozenset().union(*(standing[name] for name in names))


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
