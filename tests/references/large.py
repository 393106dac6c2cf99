"""The central quantities of a supervised problem with too many samples to list in order.

Both learners must be Gibbs, with finite betas and positive priors. They then see only counts: of
the symbols in a dataset, and of the datasets among the n.
"""

import itertools

import numpy as np
from scipy.special import entr, factorial, rel_entr, softmax


def count_vectors(total, places):
    """[vector, place]: every way to deal `total` things to so many places."""
    bars = np.array(list(itertools.combinations(range(total + places - 1), places - 1)))
    return np.diff(bars, prepend=-1, append=total + places - 1) - 1


def orderings(counts):
    return factorial(counts.sum(axis=-1)) / factorial(counts).prod(axis=-1)


def entropy(law):
    return entr(law).sum(axis=-1)


def output_entropy(n, sets, with_theta, base):
    """H(θ, W_1:n). The chance of θ and of the counts c of the hypotheses is the coefficient of x^c
    in a polynomial, which is read from its values at the roots of unity. Its coefficients are real,
    so half of those values give the others."""
    thetas, _, hypotheses = base.shape
    roots = np.exp(2j * np.pi * np.arange(n + 1) / (n + 1))
    values = np.zeros((thetas, *[n + 1] * (hypotheses - 2), (n + 1) // 2 + 1), complex)
    for point in np.ndindex(values.shape[1:]):
        logs = np.log(base @ np.append(roots[list(point)], 1)).T  # [dataset, theta]
        values[:, *point] = (with_theta * np.exp(sets @ logs)).sum(axis=0)
    coefficients = np.fft.irfftn(values.conj(), [n + 1] * (hypotheses - 1), range(1, hypotheses))
    counts = count_vectors(n, hypotheses)
    chances = coefficients[:, *counts[:, :-1].T].clip(0)  # [theta, counts]
    return (entr(chances) + chances * np.log(orderings(counts))).sum()


def quantities(p):
    tasks, train, test, loss, prior, meta_prior = (
        np.array(table, float)
        for table in (p.tasks, p.train, p.test, p.loss, p.base.prior, p.meta.prior)
    )
    datasets = count_vectors(p.m, tasks.shape[1])
    given_task = orderings(datasets) * (tasks[:, None] ** datasets).prod(axis=2)  # [task, dataset]
    fit = datasets @ loss.T / p.m  # [dataset, w]
    base = softmax(np.log(prior)[:, None] - float(p.base.beta) * fit, axis=2)  # [theta, dataset, w]
    score = (base * fit).sum(axis=2)  # [theta, dataset]

    sets = count_vectors(p.n, len(datasets))  # [training set, dataset]
    chance = orderings(sets) * ((train @ given_task) ** sets).prod(axis=1)
    meta = softmax(np.log(meta_prior) - float(p.meta.beta) * sets @ score.T / p.n, axis=1)
    with_theta = chance[:, None] * meta  # [training set, theta]
    theta = with_theta.sum(axis=0)
    own = with_theta.T @ sets / p.n  # [theta, dataset]: the law of θ and Z_i

    empirical = (own * score).sum()
    fresh = np.einsum("kz,tzw->tkw", given_task, base)
    population = np.einsum("t,k,tkw,kw", theta, test, fresh, tasks @ loss.T)
    meta_noise, base_noise = chance @ entropy(meta), (own * entropy(base)).sum()
    trained = np.einsum("tz,tzw->tw", own, base)
    return {
        "empirical": empirical,
        "population": population,
        "gap": empirical - population,
        "kl_tasks": rel_entr(train, test).sum(),
        "kl_data": rel_entr(train @ given_task, test @ given_task).sum(),
        "mi_meta": entropy(theta) - meta_noise,
        "mi_task": entropy(trained).sum() - entropy(theta) - base_noise,
        "mi_joint": output_entropy(p.n, sets, with_theta, base) - meta_noise - p.n * base_noise,
        "mi_task_fresh": theta @ (entropy(fresh) - entropy(base) @ given_task.T) @ test,
    }
