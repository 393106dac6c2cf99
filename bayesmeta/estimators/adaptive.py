"""Proposals for importance sampling that are found anew for each dataset.

A proposal is a mixture of the prior and of Gaussian kernels. The kernels sit at a mode, or on a
population that has been moved towards the posterior. They are found from the data alone, never from
the latent values that generated it, and the weights that count come from fresh draws. So a poor
search only loosens a bound. All is pure, and for one dataset.
"""

from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from bayesmeta.estimators.variational import possible

PRIOR_SHARE = 0.15  # no weight exceeds the likelihood over this
NEWTON_STEPS, NEWTON_GAIN = 40, 1e-3
STEP_SIZES = np.array([1, 0.5, 0.2, 0.05, 0.01, 1e-3, 1e-5, 0])
LEAST_CURVATURE = 1e-10  # along any direction, where that along each coordinate is 1
FIRST_SHARE = 0.2  # of the kernels on the pool's survivors, in each later proposal
TEMPERING = 0.6  # of the weights by which points survive: at 1, modes die out more often
SHARE_BY_WEIGHT = 0.3
LEAST_WIDTH = 1e-5  # of a kernel, as a share of the extent of its population
MODE_WIDTHS, MODE_SHARES = np.array([1.0, 1.5, 3.0]), np.array([0.55, 0.35, 0.1])


class Target(NamedTuple):
    """Over flat, unconstrained positions."""

    draw: Callable[[Array], Array]  # from the prior
    log_densities: Callable[[Array], tuple[Array, Array]]  # the prior, and prior · likelihood


class Kernels(NamedTuple):
    """A mixture of Gaussians, each of which is the law of centre + root @ standard noise."""

    centres: Array  # [kernel, coordinate]
    roots: Array  # [kernel, coordinate, noise]
    whiteners: Array  # the inverses of the roots
    log_volumes: Array  # [kernel]: their log determinants
    shares: Array  # [kernel]

    def draw(self, key: Array, count: int) -> Array:
        pick_key, noise_key = jax.random.split(key)
        ends = jnp.cumsum(self.shares)[:-1]
        picks = (jax.random.uniform(pick_key, (count, 1)) >= ends).sum(axis=1)
        noise = jax.random.normal(noise_key, (count, self.centres.shape[1]))
        return self.centres[picks] + (self.roots[picks] * noise[:, None]).sum(axis=-1)

    def log_density(self, points: Array) -> Array:
        """[point]"""
        (count, size), origin = self.centres.shape, self.centres[0]
        heights = jnp.log(self.shares) - self.log_volumes - size / 2 * np.log(2 * np.pi)
        x, offsets = (
            points - origin,
            jnp.einsum("knc,kc->kn", self.whiteners, self.centres - origin),
        )
        if count <= len(MODE_WIDTHS):
            squares = ((jnp.einsum("pc,knc->pkn", x, self.whiteners) - offsets) ** 2).sum(axis=-1)
            return jax.nn.logsumexp(heights - squares / 2, axis=1)
        # One product of matrices is ten times as fast. `LEAST_WIDTH` bounds what cancels in it.
        terms = jnp.hstack([_products(x), x, jnp.ones((len(x), 1))])
        slopes = [
            -(self.whiteners.mT @ self.whiteners).reshape(count, -1) / 2,
            jnp.einsum("kn,knc->kc", offsets, self.whiteners),
            (heights - heights.max() - (offsets**2).sum(axis=1) / 2)[:, None],
        ]
        return heights.max() + jnp.log(jnp.exp(terms @ jnp.hstack(slopes).T).sum(axis=1))


def log_weights(
    key: Array, target: Target, kernels: Kernels, copies: int, own: Array | None
) -> Array:
    """[copy]: those of independent draws from the proposal, and then that of `own`, if given."""
    side_key, prior_key, kernel_key = jax.random.split(key, 3)
    # A search that has failed leaves the prior alone.
    is_sound = jnp.array([jnp.isfinite(leaf).all() for leaf in kernels]).all()
    share = jnp.where(is_sound, PRIOR_SHARE, 1.0)
    points = jnp.where(
        jax.random.uniform(side_key, (copies, 1)) < share,
        jax.vmap(target.draw)(jax.random.split(prior_key, copies)),
        kernels.draw(kernel_key, copies),
    )
    if own is not None:
        points = jnp.vstack([points, own])
    prior, joint = jax.vmap(target.log_densities)(points)
    near = possible(jnp.log1p(-share) + kernels.log_density(points))
    return joint - jnp.logaddexp(jnp.log(share) + possible(prior), near)


def at_a_mode(key: Array, target: Target, starts: int) -> Kernels:
    """Laplace's approximation and two wider ones, by Newton's method from the best prior draw."""

    def height(x: Array) -> Array:
        return target.log_densities(x)[1]

    def slope_twice(x: Array) -> tuple[Array, Array]:
        slope = jax.grad(height)(x)
        return slope, slope

    def step(state: tuple[Array, Array, Array, Kernels]) -> tuple[Array, Array, Array, Kernels]:
        count, _, x, _ = state
        hessian, slope = jax.jacfwd(slope_twice, has_aux=True)(x)
        kernels = _from_curvature(x, hessian)
        direction = jnp.nan_to_num(kernels.roots[0] @ (slope @ kernels.roots[0]))
        trials = x + STEP_SIZES[:, None] * direction
        heights = possible(jax.vmap(height)(trials))
        return count + 1, heights.max() - heights[-1], trials[heights.argmax()], kernels

    points, gains = _from_prior(key, target, starts)
    x = points[gains.argmax()]
    blank = jax.tree.map(jnp.zeros_like, jax.eval_shape(_from_curvature, x, jnp.diag(x)))
    return jax.lax.while_loop(
        lambda state: (state[0] < NEWTON_STEPS) & (state[1] > NEWTON_GAIN),
        step,
        (jnp.array(0), jnp.array(np.inf), x, blank),
    )[3]


def _from_curvature(x: Array, hessian: Array) -> Kernels:
    """Where the target curves upwards, the size of that curvature still gives a scale."""
    hessian = jnp.where(jnp.isfinite(hessian), hessian, 0)
    units = jnp.sqrt(abs(jnp.diag(hessian)))
    units = jnp.where(units > 0, units, 1)
    curvatures, axes = jnp.linalg.eigh(hessian / units / units[:, None])
    sharpness = jnp.sqrt(jnp.maximum(abs(curvatures), LEAST_CURVATURE))
    widths = MODE_WIDTHS[:, None, None]
    return Kernels(
        jnp.broadcast_to(x, (len(widths), len(x))),
        widths * axes / sharpness / units[:, None],
        sharpness[:, None] * axes.T * units / widths,
        len(x) * jnp.log(MODE_WIDTHS) - jnp.log(sharpness).sum() - jnp.log(units).sum(),
        jnp.asarray(MODE_SHARES),
    )


class Population(NamedTuple):
    pool: int  # prior draws to start from
    kernels: int
    offspring: int  # drawn from the kernels in each round
    rounds: Array | int  # each narrows the kernels by up to log(offspring / kernels) nats


def on_a_population(key: Array, pool_key: Array, target: Target, sizes: Population) -> Kernels:
    """Population Monte Carlo (Cappé et al., 2004), which needs no gradient and keeps many modes.

    Datasets may share `pool_key`. Under `vmap` the prior draws, and all that the likelihood
    computes from them alone, are then made once.
    """

    def survivors(key: Array, points: Array, weights: Array) -> tuple[Array, Array]:
        """Drawn by weight without replacement, so that one heavy point leaves others too."""
        scores = TEMPERING * (weights - weights.max()).astype(jnp.float32)
        scores += jax.random.gumbel(key, weights.shape, jnp.float32)
        best = jax.lax.top_k(possible(scores), sizes.kernels)[1]
        return points[best], weights[best]

    def proposal(latest: Kernels) -> Kernels:
        """The first kernels stay, so that a mode that has died out can be found again."""
        both = jax.tree.map(lambda *two: jnp.concatenate(two), latest, first)
        shares = [(1 - FIRST_SHARE) * latest.shares, FIRST_SHARE * first.shares]
        return both._replace(shares=jnp.concatenate(shares))

    def generation(index: Array, kernels: Kernels) -> Kernels:
        draw_key, pick_key = jax.random.split(jax.random.fold_in(key, index))
        points = kernels.draw(draw_key, sizes.offspring)
        joint = jax.vmap(target.log_densities)(points)[1]
        weights = possible(joint - kernels.log_density(points))
        return proposal(_from_neighbours(*survivors(pick_key, points, weights)))

    prior_key, pick_key = jax.random.split(pool_key)
    first = _from_neighbours(*survivors(pick_key, *_from_prior(prior_key, target, sizes.pool)))
    return jax.lax.fori_loop(0, sizes.rounds, generation, proposal(first))


def _from_neighbours(centres: Array, weights: Array) -> Kernels:
    """A kernel on each point, in the shape of the points near it. That follows a curved ridge."""
    (count, size), is_possible = centres.shape, weights > -jnp.inf
    x = centres - centres.mean(axis=0)
    units = abs(x).max(axis=0)
    lengths = ((x / units) ** 2).sum(axis=1)
    nearness = jnp.where(is_possible, 2 * (x / units**2) @ x.T - lengths - lengths[:, None], -1e9)
    nearest = jax.lax.top_k(nearness.astype(jnp.float32), min(3 * size + 4, count))[1]
    near = centres[nearest] - centres[:, None]  # [kernel, neighbour, coordinate]
    scatter = near.mT @ near / near.shape[1] + jnp.diag((LEAST_WIDTH * units) ** 2)
    roots = jnp.linalg.cholesky(scatter)
    identity = jnp.broadcast_to(np.eye(size), roots.shape)
    whiteners = jax.scipy.linalg.solve_triangular(roots, identity, lower=True)
    log_volumes = jnp.log(jnp.diagonal(roots, axis1=1, axis2=2)).sum(axis=1)
    # Partly by weight, since the heaviest points stand for more than the others that were kept.
    even = is_possible / is_possible.sum()
    shares = SHARE_BY_WEIGHT * jax.nn.softmax(weights) + (1 - SHARE_BY_WEIGHT) * even
    return Kernels(centres, roots, whiteners, log_volumes, shares)


def _products(x: Array) -> Array:
    """[point, pair of coordinates]"""
    return (x[:, :, None] * x[:, None]).reshape(len(x), -1)


def _from_prior(key: Array, target: Target, count: int) -> tuple[Array, Array]:
    """Draws, and their log likelihoods."""
    points = jax.vmap(target.draw)(jax.random.split(key, count))
    prior, joint = jax.vmap(target.log_densities)(points)
    return points, possible(joint - prior)
