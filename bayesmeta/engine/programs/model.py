"""A setting as a NumPyro program."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpyro
import numpyro.distributions as dist
from jax import Array

from bayesmeta.engine.programs import cost
from bayesmeta.engine.programs.datasets import draw_dataset
from bayesmeta.engine.programs.precision import precision
from bayesmeta.engine.programs.setting import Setting
from bayesmeta.engine.programs.training import Training
from bayesmeta.engine.programs.world import World


@precision()
def model(setting: Setting) -> Callable[[], Any]:
    """One run of the training procedure, with its chains tuned now.

    The learners have no density in closed form. So `task`, `data`, `theta` and `w` are
    deterministic sites, computed from the sampled site `seed`.
    """
    training = Training(World(setting, seed=0), cost.MIN_DRAWS)
    meta, base = training.meta if setting.meta else None, training.base

    @jax.jit
    def sites(seed: Array) -> dict[str, Any]:
        key = jax.random.fold_in(jax.random.key(seed[0]), seed[1])
        task_keys, data_keys, base_keys, meta_keys = jax.random.split(key, (4, max(setting.n, 2)))
        drawn, tasks, _ = jax.vmap(
            lambda *keys: draw_dataset(*keys, setting.train, setting.sample, setting.m)
        )(task_keys[: setting.n], data_keys[: setting.n])
        theta = jnp.zeros(())
        if meta is not None:
            states = meta.learner.objective.prepare(meta_keys[0], drawn.samples)
            theta = meta.learner.prior.value(meta.draw(meta_keys[1], None, states), None)
        x = jax.vmap(base.draw, (0, None, 0))(base_keys[: setting.n], theta, drawn.samples)
        w = jax.vmap(base.learner.prior.value, (0, None))(x, theta)
        return {"task": tasks, "data": drawn.samples, "theta": theta, "w": w}

    def program() -> None:
        seed = numpyro.sample("seed", dist.DiscreteUniform(0, 2**30).expand([2]).to_event())
        with precision(), numpyro.handlers.block():  # the programs' own sites stay inside
            found = sites(seed)
        found = jax.tree.map(lambda x: x.astype(jax.dtypes.canonicalize_dtype(x.dtype)), found)
        for name in ("task", "data", "theta", "w"):
            numpyro.deterministic(name, found[name])

    return program
