"""SGLD beside BlackJAX, and the Gibbs sampler beside NumPyro's vectorised NUTS.

    python benchmarks/samplers.py

Both sides of a row have the same model, chains, precision (float32) and key layout, and are
compiled before they are timed. It runs on whatever device JAX has, and needs no installation.
"""

import importlib.util
import sys
import time
from functools import partial
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
from numpyro.diagnostics import effective_sample_size
from numpyro.infer import MCMC, NUTS

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))
from bayesmeta.samplers.chain import advance, sample
from bayesmeta.samplers.langevin import sgld
from bayesmeta.samplers.metropolis import gibbs

ON_CPU = jax.default_backend() == "cpu"
WIDTH = 1 if ON_CPU else 64  # an accelerator needs more chains to be busy
# CPU time is not disturbed by other programs, but says nothing of an accelerator.
clock = time.process_time if ON_CPU else time.perf_counter
SAMPLES, STEP_SIZE, REPEATS = 64, 0.002, 3


def race(*runs):
    """The last result and the best time of each function. They take turns, after one warm call."""
    results, times = [jax.block_until_ready(run()) for run in runs], [np.inf] * len(runs)
    for _ in range(REPEATS):
        for i, run in enumerate(runs):
            start = clock()
            results[i] = jax.block_until_ready(run())
            times[i] = min(times[i], clock() - start)
    return results, times


def posterior_gradient(w, batch):
    """Of a standard normal prior and unit Gaussian samples, from a batch [sample, dimension]."""
    return -w + SAMPLES * (batch.mean(axis=0) - w)


def minibatch(key, data, size):
    return data if size is None else data[jax.random.randint(key, (size,), 0, SAMPLES)]


def our_sgld(key, start, data, *, batch, steps):
    sampler = sgld(
        lambda key, w, data: posterior_gradient(w, minibatch(key, data, batch)), step_size=STEP_SIZE
    )
    return advance(key, sampler, sampler.init(start, data), data, steps).position


def blackjax_sgld(key, start, data, *, batch, steps):
    import blackjax

    kernel = blackjax.sgld(posterior_gradient)

    def step(w, key):
        batch_key, step_key = (key, key) if batch is None else jax.random.split(key)
        return kernel.step(step_key, w, minibatch(batch_key, data, batch), STEP_SIZE), None

    return jax.lax.scan(step, start, jax.random.split(key, steps))[0]


def langevin_rows():
    has_peer = importlib.util.find_spec("blackjax") is not None
    print("\nSGLD, in millions of chain steps a second")
    print(
        f"{'chains':>8}{'dim':>5}{'batch':>7}  {'keys':<12}{'ours':>9}{'BlackJAX':>10}{'ratio':>8}"
    )
    for chains, dimension, batch, steps in [(4096, 2, None, 600), (1024, 32, 8, 200)]:
        chains *= WIDTH
        data = jax.random.normal(jax.random.key(0), (SAMPLES, dimension))
        start, key = jnp.zeros((chains, dimension)), jax.random.key(1)
        for layout, keys in [("one a chain", jax.random.split(key, chains)), ("one for all", key)]:
            runs = []
            for method in (our_sgld, blackjax_sgld)[: 1 + has_peer]:
                run = partial(method, batch=batch, steps=steps)
                run = jax.vmap(run, (0, 0, None)) if keys.ndim else run
                runs.append(partial(jax.jit(run), keys, start, data))
            ours, *peer = (chains * steps / seconds / 1e6 for seconds in race(*runs)[1])
            versus = f"{peer[0]:10.1f}{ours / peer[0]:8.2f}" if peer else "    absent, skipped"
            print(f"{chains:8}{dimension:5}{batch or 'full':>7}  {layout:<12}{ours:9.1f}{versus}")


def squared_loss(w, data):
    return ((w - data) ** 2).sum(axis=-1).mean()


def robust_loss(w, data):
    return 2 * jnp.sqrt(1 + (w - data) ** 2).sum(axis=-1).mean()


def coin_loss(w, flips):
    return ((jax.nn.sigmoid(w) - flips) ** 2).mean()


def log_prior(w, data):
    return -(w**2).sum() / 2


def effective(draws):
    """The least effective size of a coordinate or its square: a chain that only swings from side
    to side has a precise mean, and learns nothing of the variance."""
    x = np.asarray(draws - draws.mean(axis=(0, 1)))
    return abs(effective_sample_size(np.concatenate([x, x**2], axis=-1))).min()


def gibbs_row(name, risk, data, beta, step_size, chains=256, draws=200, warmup=150):
    chains *= WIDTH
    warmup_keys, keys = jax.random.split(jax.random.key(2), (2, chains))
    start = jax.random.normal(jax.random.key(3), (chains, data.shape[1]))
    sampler = gibbs(risk, log_prior, beta=beta, step_size=step_size)

    chains_from = jax.jit(jax.vmap(lambda key, w: sample(key, sampler, w, data, draws=draws)[0]))

    mcmc = MCMC(
        NUTS(potential_fn=lambda w: beta * risk(w, data) - log_prior(w, data)),
        num_warmup=warmup,
        num_samples=draws,
        num_chains=chains,
        chain_method="vectorized",
        progress_bar=False,
    )

    def resume(state):
        mcmc.post_warmup_state = state
        mcmc.run(state.rng_key, init_params=start)
        return mcmc.get_samples(group_by_chain=True)

    # Both warm up outside the timing, and NUTS adapts its step size and mass there.
    mcmc.warmup(warmup_keys, init_params=start)
    results, times = race(
        partial(chains_from, keys, chains_from(warmup_keys, start)[:, -1]),
        partial(jax.jit(resume), mcmc.post_warmup_state),
    )
    ours, theirs = (effective(x) / seconds / 1e3 for x, seconds in zip(results, times, strict=True))
    spreads = " ".join(f"{np.std(np.asarray(x)[..., 0]):.3f}" for x in results)
    print(f"{name:<22}{chains:7}{ours:9.0f}{theirs:10.0f}{ours / theirs:8.2f}   {spreads}")


def gibbs_rows():
    print("\nGibbs learners, in thousands of effective draws a second (the worst mean or variance)")
    print(f"{'loss':<22}{'chains':>7}{'ours':>9}{'NumPyro':>10}{'ratio':>8}   std of each")
    data = jax.random.normal(jax.random.key(4), (10, 10))
    # Each step size is a quarter of the target's variance, as the sampler's docstring advises.
    gibbs_row("coins, 1 dimension", coin_loss, 1.0 * (data[:, :1] > 0), beta=20, step_size=0.09)
    gibbs_row("squared, 10 dimensions", squared_loss, data, beta=4, step_size=0.028)
    gibbs_row("robust, 10 dimensions", robust_loss, data, beta=4, step_size=0.043)


if __name__ == "__main__":
    timing = "CPU time" if ON_CPU else "wall time"
    print(f"device: {jax.devices()[0].device_kind}; JAX {jax.__version__}; {timing}")
    langevin_rows()
    gibbs_rows()
