"""How far the test environment is from the training one, judged by the datasets they give."""

from collections.abc import Callable, Collection

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.nn import logsumexp
from jax.tree_util import Partial

from bayesmeta.core.arrays import Floats, Integers
from bayesmeta.estimators import densities, variational
from bayesmeta.models.program import run
from bayesmeta.samplers.chain import PyTree
from bayesmeta.samplers.chunks import in_chunks, row_keys, take
from bayesmeta.samplers.jitting import QUICK, ROUGH, jit
from bayesmeta.simulation import cost
from bayesmeta.simulation.datasets import draw_tasks
from bayesmeta.simulation.environments import DatasetSummary, Environments
from bayesmeta.simulation.invertibility import read_dependence
from bayesmeta.simulation.trust import audit_programs

REPLAYS = 4096  # tasks on which two programs are compared
ULPS = 256  # by which two ways to compute one number may differ
GROUP = 16  # datasets that share their pools of tasks
BLOCK_CELLS = 2**17  # of the groups that a CPU takes at once
POOL_WORK, MIN_POOL, MAX_POOL = 2**13, 96, 512
NEGATIVES = 2  # test datasets for each training one, in the lower bound
INDIRECT = "sample returns a function of the task as well as of its sites, so it has no density"
INCOMPARABLE = "train and test cannot be compared on their own sites"

_Tasks = tuple[PyTree, dict[str, Array]]  # what a program returned, and its sampled sites


def same_tasks(environments: Environments, names: Collection[str] | None = None) -> bool:
    """Whether train and test make the same task of the same values of these sites, or of all.

    Agreement on many draws does not rule out a rare branch. So they must also have one formula,
    or be one-to-one functions of continuous sites, which are made of analytic operations alone.
    """
    train, test = environments.setting.train, environments.setting.test
    first, second = (
        {name: form for name, form in site_forms(program).items() if names is None or name in names}
        for program in (train, test)
    )
    if first != second:
        return False
    ours, theirs = read_dependence(train), read_dependence(test)
    continuous = all(jnp.issubdtype(form.dtype, jnp.floating) for form in first.values())
    analytic = continuous and ours.one_to_one and theirs.one_to_one
    if not (analytic or ours.formula == theirs.formula):
        return False
    bits = np.asarray(_key_bits(environments.key("replay"), REPLAYS))
    sites = [_tasks(environments, bits, program)[1] for program in (train, test)]
    return bool(_replays(sites, train, test, tuple(first)))


@jit(ROUGH, static=("count",))
def _key_bits(key: Array, count: int) -> Array:
    return jax.random.key_data(jax.random.split(key, count))


def _tasks(environments: Environments, bits: Integers, program: Partial) -> _Tasks:
    """For keys whose bits are on the last axis."""
    rows = bits.reshape(-1, bits.shape[-1])
    found = in_chunks(lambda at: draw_tasks(rows[at], program)[:2], len(rows), environments.width)
    return jax.tree.map(lambda x: x.reshape(*bits.shape[:-1], *x.shape[1:]), found)


def site_forms(program: Partial) -> dict[str, jax.ShapeDtypeStruct]:
    """The shape of each sampled site, with the type float if it is continuous, and int if not."""

    def sites(program: Partial) -> dict[str, Array]:
        trace = run(program)
        return {
            name: jnp.zeros(trace.values[name].shape, float if name in trace.continuous else int)
            for name in trace.laws
        }

    return jax.eval_shape(sites, program)


def _agree(first: PyTree, second: PyTree) -> Array:
    if jax.tree.map(jnp.shape, first) != jax.tree.map(jnp.shape, second):
        return jnp.array(False)
    pairs = zip(jax.tree.leaves(first), jax.tree.leaves(second), strict=True)
    return jnp.array([_within_rounding(a, b) for a, b in pairs]).all()


def _within_rounding(first: Array, second: Array) -> Array:
    """A looser test would miss a shift of one standard deviation, far from the origin."""
    dtype = jnp.result_type(first, second)
    if not jnp.issubdtype(dtype, jnp.floating):
        return jnp.array_equal(first, second)
    return jnp.allclose(first, second, rtol=min(ULPS * float(jnp.finfo(dtype).eps), 1e-6), atol=0)


@jit(ROUGH, static=("names",))
def _replays(sites: list[PyTree], train: Partial, test: Partial, names: tuple[str, ...]) -> Array:
    def agrees(sites: PyTree, drawn: Partial, replayed: Partial) -> Array:
        values = {name: sites[name] for name in names}
        return _agree(run(drawn, values=sites).output, run(replayed, values=values).output)

    def both(ours: PyTree, theirs: PyTree) -> Array:
        return agrees(ours, train, test) & agrees(theirs, test, train)

    return jax.vmap(both, axis_size=REPLAYS)(*sites).all()


def contrast(
    environments: Environments, draws: int, read: Callable[[DatasetSummary], Floats]
) -> dict[str, Floats]:
    """E[f(Z_0) − log mean_l exp f(Z_l)], with Z_0 ~ P_Z among the Z_l and the others from Q_Z.

    It is below D(P_Z ‖ Q_Z) for any f, and here f is a fitted log ratio. Z is what `read` takes
    from a summary: the features of a dataset, or its task.
    """
    pilot = min(draws, densities.MAX_FIT_DRAWS // 2)
    train, test = (
        read(environments.summaries(environments.source(name, "shift"), pilot + count)).astype(
            float
        )
        for name, count in (("train", draws), ("test", NEGATIVES * draws))
    )
    score = densities.log_ratio(train[:pilot], test[:pilot])
    own, others = (score(x[pilot:]).reshape(variational.MIN_GROUPS, -1) for x in (train, test))
    rest = np.logaddexp.reduce(others, axis=1, keepdims=True)
    gains = own - np.logaddexp(own, rest) + np.log(others.shape[1] + 1)
    return {"fitted contrast": gains.mean(axis=1)}


def data_above(environments: Environments, draws: int) -> tuple[dict[str, Floats], str]:
    """Bounds on D(P_Z ‖ Q_Z) from above, from the densities of the programs' sites; and what to
    say if there is none."""
    setting, key = environments.setting, environments.key("pools")
    doubts = audit_programs(environments)
    comparable = not doubts.tasks and same_tasks(environments)
    causes = doubts.sample or INDIRECT, doubts.tasks or INCOMPARABLE
    reason = "; and ".join(dict.fromkeys(causes))
    if doubts.sample and not comparable:
        return {}, reason
    pool = int(np.clip(POOL_WORK // (setting.m * setting.sample_size), MIN_POOL, MAX_POOL))
    programs, scored = (setting.train, setting.test, setting.sample), not doubts.sample

    def block(groups: Integers) -> dict[str, Floats]:
        bits = np.asarray(_group_bits(key, groups, 2 * GROUP + 2 * pool - 1))
        ours = _tasks(environments, bits[:, GROUP:-pool], setting.train)
        theirs, _ = _tasks(environments, bits[:, -pool:], setting.test)
        return _pooled(bits[:, :GROUP], ours, theirs, *programs, setting.m, comparable, scored)

    task_size = sum(form.size for program in programs[:2] for form in site_forms(program).values())
    cells = pool * (setting.m * setting.sample_size + task_size)
    groups = max(draws // (2 * GROUP), variational.MIN_GROUPS // 2)
    width = cost.widened_chunk(max(BLOCK_CELLS // cells, 1), cells, GROUP * cells)
    found = in_chunks(block, groups, min(width, groups), "pools of tasks")
    # Where a sample is not a function of its sites alone, their densities are not its density.
    names = ["nested", "posterior"] if scored and found["direct"].all() else ["tasks"]
    return {name: found[name] for name in names if name in found}, reason


@jit(ROUGH, static=("count",))
def _group_bits(key: Array, groups: Array, count: int) -> Array:
    return jax.vmap(_key_bits, (0, None))(row_keys(key, groups), count)


@jit(QUICK, static=("m", "comparable", "scored"))
def _pooled(
    bits: Array,
    ours: _Tasks,
    theirs: PyTree,
    train: Partial,
    test: Partial,
    sample: Partial,
    m: int,
    comparable: bool,
    scored: bool,
) -> dict[str, Array]:
    """`_estimates` for each group, on the first axis."""

    def log_ratio(sites: dict[str, Array]) -> Array:
        log_test = run(test, values=sites).log_density() if comparable else 0.0
        return log_test - run(train, values=sites).log_density()

    def group(keys: Array, ours: _Tasks, test_tasks: PyTree) -> dict[str, Array]:
        tasks, sites = ours
        log_ratios = jax.vmap(log_ratio, axis_size=len(jax.tree.leaves(tasks)[0]))(sites)
        return _estimates(keys, tasks, log_ratios, test_tasks, sample, m, comparable, scored)

    return jax.vmap(group)(jax.random.wrap_key_data(bits), ours, theirs)


def _estimates(
    keys: Array,
    tasks: PyTree,
    log_ratios: Array,
    test_tasks: PyTree,
    sample: Partial,
    m: int,
    comparable: bool,
    scored: bool,
) -> dict[str, Array]:
    """The means of three estimates of log(P_Z / Q_Z) from above, over a group of datasets.

    The first training tasks are the group's own, and the others their pool. Each has its log(U/T).

    nested: P_Z is a mean over a pool of training tasks with the true one, Q_Z over test tasks.
    posterior: Q_Z / P_Z is at least the posterior mean of U/T, for which that first pool serves.
    tasks: the same, with the true task alone. It is the only one unless samples can be `scored`.
    """

    def dataset(key: Array, task: PyTree, log_ratio: Array) -> dict[str, Array]:
        def draw(key: Array) -> tuple[dict[str, Array], PyTree]:
            trace = run(sample, task, key=key)
            return trace.drawn, trace.output

        def likelihood(task: PyTree) -> Array:
            return jax.vmap(lambda v: run(sample, task, values=v).log_density(), axis_size=m)(
                sites
            ).sum()

        def direct(task: PyTree) -> Array:
            replay = jax.vmap(lambda v: run(sample, task, values=v).output, axis_size=m)
            return _agree(samples, replay(sites))

        if not scored:
            return {"tasks": -log_ratio}
        sites, samples = jax.vmap(draw)(jax.random.split(key, m))
        own_pool = jax.tree.map(lambda a, b: jnp.concatenate([a[None], b[GROUP:]]), task, tasks)
        log_p, log_q = jax.vmap(likelihood)(own_pool), jax.vmap(likelihood)(test_tasks)
        found = {"nested": logsumexp(log_p) - logsumexp(log_q)}
        if comparable:
            reweighted = logsumexp(log_p + jnp.append(log_ratio, log_ratios[GROUP:]))
            found |= {"posterior": logsumexp(log_p) - reweighted, "tasks": -log_ratio}
        others = (jax.tree.map(lambda leaf: leaf[-GROUP:], pool) for pool in (tasks, test_tasks))
        return found | {"direct": jnp.array([jax.vmap(direct)(few) for few in others]).all()}

    own = take((tasks, log_ratios), slice(GROUP))
    found = jax.lax.map(lambda row: dataset(*row), (keys, *own))
    return {name: x.all() if name == "direct" else x.mean() for name, x in found.items()}
