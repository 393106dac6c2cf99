"""A problem's figures do not depend on where its runs are made, or on how many make a chunk."""

import json
import os
import subprocess
import sys
from concurrent.futures import Executor, Future, ThreadPoolExecutor

import jax.numpy as jnp
import numpy as np
import pytest

import bayesmeta as bm
from bayesmeta.core import parallel
from bayesmeta.samplers.precision import precision
from bayesmeta.simulation import cost
from bayesmeta.simulation.datasets import _cos
from tests.common import LOGIT_COINS

PROGRAM = """
import jax.numpy as jnp, numpyro, numpyro.distributions as dist
import bayesmeta as bm

problem = bm.load({
    "kind": "generative", "n": 2, "m": 3, "loss_range": [0, 1],
    "train": lambda: numpyro.sample("mean", dist.Normal(0.0, 1.0)),
    "sample": lambda mean: numpyro.sample("z", dist.Normal(mean, 1.0)),
    "loss": lambda w, z: jnp.tanh(w - z) ** 2,
    "base": {"learner": lambda key, theta, data: (theta + data.sum()) / 4},
    "meta": {"learner": lambda key, datasets: datasets.mean()},
})
"""
ON_TWO_DEVICES = """
import json, jax
from bayesmeta.simulation.learners import functions

def run(*arguments, run=functions._run):
    found = run(*arguments)
    used.update(found[0].devices())
    return found

used, functions._run = set(), run
gap = bm.quantities(problem, "gap", draws=1024)["gap"]
print(json.dumps([len(used), gap.low, gap.high]))
"""
COINS = bm.load(LOGIT_COINS)


@pytest.fixture(scope="module")
def file(tmp_path_factory):
    path = tmp_path_factory.mktemp("spreading") / "means.py"
    path.write_text(PROGRAM)
    return path


@pytest.fixture(scope="module")
def means(file):
    return bm.load(file)


@pytest.fixture(scope="module")
def gap(means):
    return ends(figures(means, "gap"))


def figures(problem, *names, **settings):
    return bm.quantities(problem, names, draws=1024, **settings)


def ends(found):
    return [end for figure in found.values() for end in (figure.low, figure.high)]


def output_of(*arguments, **environment):
    command = [sys.executable, *arguments]
    done = subprocess.run(command, env=os.environ | environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


class AtOnce(Executor):
    """Is sent pickles, as other processes are."""

    jobs = 0

    def submit(self, job):
        self.jobs += 1
        future = Future()
        future.set_result(job())
        return future


def test_two_processes_give_the_same_bits(file, gap, command):
    options = "--quantity", "gap", "--draws", 1024, "--jobs", 2, "--json"
    found = command("quantities", file, *options).document
    assert [found["quantities"]["gap"][end] for end in ("low", "high")] == gap


def test_two_devices_give_the_same_bits(gap):
    flags = f"{os.environ.get('XLA_FLAGS', '')} --xla_force_host_platform_device_count=2"
    used, *found = output_of("-c", PROGRAM + ON_TWO_DEVICES, XLA_FLAGS=flags, JAX_PLATFORMS="cpu")
    is_cpu = cost.device_memory() is None
    assert used == 2 and found == (gap if is_cpu else pytest.approx(gap, rel=1e-4))


@pytest.fixture(scope="module")
def of_chains():
    return figures(COINS, "gap", "mi_meta")


def test_chains_that_are_sent_away_keep_their_precision(of_chains):
    with ThreadPoolExecutor(2) as threads:
        assert ends(figures(COINS, "gap", "mi_meta", executor=threads)) == ends(of_chains)
    assert ends(figures(COINS, "gap", "mi_meta", executor=AtOnce())) == ends(of_chains)


def test_wider_chunks_have_the_same_runs_and_diagnostics(of_chains, monkeypatch):
    monkeypatch.setattr(cost, "device_memory", lambda: 2**40)
    monkeypatch.setattr(cost, "MAX_WIDTH", 512)
    found = figures(COINS, "gap", "mi_meta")
    assert ends(found) == pytest.approx(ends(of_chains), rel=1e-5)
    usual, wider = of_chains["gap"].diagnostics, found["gap"].diagnostics
    assert [wider["rhat"], wider["ess"]] == pytest.approx([usual["rhat"], usual["ess"]])


@pytest.mark.parametrize(("gibibytes", "width"), [(None, 8), (1, 16), (16, 256), (2048, 4096)])
def test_a_chunk_fits_the_device(gibibytes, width, monkeypatch):
    monkeypatch.setattr(cost, "device_memory", lambda: gibibytes and gibibytes * 2**30)
    assert cost.widened_chunk(8, cells=2**30 // cost.CELL_BYTES // 20, work=10**6) == width


def test_a_job_among_many_does_not_spread_again(means):
    def job():
        executor = AtOnce()
        figures(means, "gap", executor=executor)
        return executor.jobs

    with ThreadPoolExecutor(1) as threads:
        assert list(parallel.run_jobs([job], threads, "jobs")) == [(0, 0)]


def test_a_fault_in_a_worker_names_the_learner(means):
    rare = {"base.learner": lambda key, theta, data: jnp.where(data[0] > 4.6, jnp.nan, theta)}
    rare = means.replace(rare)
    bm.quantities(rare, "kl_tasks")  # the few runs that try the learner here miss the fault
    with ThreadPoolExecutor(2) as threads, pytest.raises(bm.InputError, match="learner: it ret"):
        bm.quantities(rare, "gap", executor=threads)


def test_an_executor_is_checked(means):
    with pytest.raises(bm.InputError, match="executor: expected"):
        bm.check(means, executor=2)


def test_only_so_many_jobs_wait():
    class Slow(Future):
        def result(self):
            return len(sent)

    sent = []
    size = parallel.MAX_SENT_BYTES // 4
    jobs = (sent.append(i) or parallel.Sent(Slow(), size) for i in range(7))
    assert list(parallel.in_order(jobs)) == [5, 6, 7, 7, 7, 7, 7]


def test_the_waves_of_the_features_are_cosines():
    x = np.linspace(-50, 50, 1001)
    with precision():
        np.testing.assert_allclose(_cos(x), np.cos(x), atol=1e-7)
