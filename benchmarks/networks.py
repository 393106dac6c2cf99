"""Exact information in finite NumPyro models, beside pyAgrum's junction tree. Times are CPU times.

With no arguments the networks are random. `python benchmarks/networks.py alarm.bif:HYPOVOLEMIA:BP`
takes a file, and the two variables whose information is asked.
"""

import sys
from pathlib import Path

import jax.numpy as jnp
import numpy as np
import numpyro
import numpyro.distributions as dist
import pyagrum as gum
from finite_models import chain_as_a_loop, chain_as_a_scan, flips
from scipy import special
from timing import timed

import bayesmeta as bm


def random_network(size):
    """Each variable has 2 to 4 values, and up to three parents among the six before it."""
    rng, net = np.random.default_rng(size), gum.BayesNet()
    for index in range(size):
        net.add(name := f"v{index}", int(rng.integers(2, 5)))
        recent = np.arange(max(index - 6, 0), index)
        for parent in rng.permutation(recent)[: rng.integers(1, 4)]:
            net.addArc(f"v{parent}", name)
        *rows, values = net.cpt(name).toarray().shape
        net.cpt(name)[:] = rng.dirichlet(np.full(values, 0.3), rows)
    last = net.variable(size - 1).name()
    return net, net.variable(min(net.parents(last))).name(), last


def as_model(net):
    """The same network in NumPyro. Files round their rows, so both get them normalised."""
    tables = {}
    for node in net.topologicalOrder():
        name, *parents = net.cpt(node).normalizeAsCPT().names
        tables[name] = parents[::-1], net.cpt(node).toarray()

    def model():
        values = {}
        for name, (parents, table) in tables.items():
            row = jnp.asarray(table)[tuple(values[parent] for parent in parents)]
            values[name] = numpyro.sample(name, dist.Categorical(row))

    return model


def with_pyagrum(net, x, y):
    inference = gum.LazyPropagation(net)
    inference.setNumberOfThreads(1)
    inference.addJointTarget({x, y})
    joint = inference.jointPosterior({x, y}).toarray()
    return special.rel_entr(joint, np.outer(joint.sum(1), joint.sum(0))).sum()


def compare(label, net, x, y):
    model = as_model(net)
    _, once = timed(bm.mutual_information, model, x, y, method="exact")
    figure, ours = timed(bm.mutual_information, bm.prepare(model), x, y, repeats=21)
    truth, theirs = timed(with_pyagrum, net, x, y, repeats=21)
    np.testing.assert_allclose(figure.value, truth, rtol=0, atol=1e-9)
    print(
        f"{label}, I({x}; {y}) = {truth:.6f}: once {once:.2f} s, prepared {ours * 1000:.1f} ms, "
        f"pyAgrum {theirs * 1000:.1f} ms: {ours / theirs:.1f} times its time"
    )


def main(questions):
    # So that no row pays for imports.
    bm.mutual_information(chain_as_a_loop, "start", "x[0]", args=(1, 0.1))
    for question in questions:
        path, x, y = question.rsplit(":", 2)
        compare(Path(path).stem, gum.loadBN(path), x, y)
    if questions:
        return
    for size in 30, 100:
        compare(f"{size} random variables", *random_network(size))
    for chain in chain_as_a_scan, chain_as_a_loop:
        for length in 30, 1000:
            p, seconds = timed(bm.prepare, chain, args=(length, 0.001))
            q = bm.prepare(chain_as_a_scan, args=(length, 0.002))
            steps = [f"x[{t}]" for t in range(length)]
            _, ends = timed(bm.mutual_information, p, "start", steps[-1], method="exact")
            _, paths = timed(bm.kl_divergence, p, q, steps, method="exact")
            print(
                f"{length} bits, {chain.__name__}: prepared in {seconds:.2f} s; information of "
                f"the ends {ends:.3f} s, divergence of the paths {paths:.3f} s"
            )
    for count in 300, 1000:
        model, seconds = timed(bm.prepare, flips, args=(count,))
        _, counted = timed(bm.mutual_information, model, "task", "z", method="exact")
        _, one = timed(bm.mutual_information, model, "w", "z[0]", given="task", method="exact")
        print(
            f"a plate of {count}: prepared in {seconds:.2f} s; I(task; z) {counted:.2f} s, "
            f"I(w; z[0] | task) {one:.2f} s"
        )


if __name__ == "__main__":
    main(sys.argv[1:])
