"""A supervised problem by enumeration of ordered samples. It shares no code with the engine."""

import itertools
import math
from collections import defaultdict
from fractions import Fraction
from functools import cache


def gibbs(prior, beta, risks):
    if beta == math.inf:
        best = min(risk for weight, risk in zip(prior, risks, strict=True) if weight)
        tilts = [abs(risk - best) < 1e-13 for risk in risks]
    else:
        tilts = [math.exp(-beta * risk) for risk in risks]
    weights = [float(weight) * tilt for weight, tilt in zip(prior, tilts, strict=True)]
    return [weight / sum(weights) for weight in weights]


def marginal(joint, key):
    result = defaultdict(float)
    for outcome, mass in joint.items():
        result[key(outcome)] += mass
    return result


def entropy(joint, key):
    return -sum(mass * math.log(mass) for mass in marginal(joint, key).values() if mass > 0)


def information(joint, x, y, given=lambda outcome: 0):
    both = entropy(joint, lambda o: (x(o), given(o))) + entropy(joint, lambda o: (y(o), given(o)))
    return both - entropy(joint, lambda o: (x(o), y(o), given(o))) - entropy(joint, given)


def kl(pairs):
    return sum(p * math.log(p / q) if q else math.inf for p, q in pairs if p)


class BruteForce:
    def __init__(self, problem):
        self.p = p = problem
        self.fit, self.g, self.meta, self.chance = map(
            cache, (self.fit, self.g, self.meta, self.chance)
        )
        self.datasets = list(itertools.product(range(len(p.tasks[0])), repeat=p.m))
        self.tasks, self.hypotheses = range(len(p.tasks)), range(len(p.loss))
        self.thetas = range(len(p.base.prior or p.base.table))
        self.base = {(t, z): self._base(t, z) for t in self.thetas for z in self.datasets}

    def chance(self, k, z):
        return float(math.prod(self.p.tasks[k][s] for s in z))

    def mixture(self, environment, z):
        return sum(float(environment[k]) * self.chance(k, z) for k in self.tasks)

    def fit(self, w, z):
        return sum(self.p.loss[w][s] for s in z) / Fraction(len(z))

    def _base(self, theta, z):
        if self.p.base.table:
            return list(map(float, self.p.base.table[theta][self.datasets.index(z)]))
        risks = [self.fit(w, z) for w in self.hypotheses]
        return gibbs(self.p.base.prior[theta], self.p.base.beta, risks)

    def g(self, theta, z):
        return sum(mass * self.fit(w, z) for w, mass in enumerate(self.base[theta, z]))

    def meta(self, zs):
        meta = self.p.meta
        if meta is None:
            return [1.0]
        if meta.table:
            row = 0
            for z in zs:
                row = row * len(self.datasets) + self.datasets.index(z)
            return list(map(float, meta.table[row]))
        risks = [sum(self.g(theta, z) for z in zs) / len(zs) for theta in self.thetas]
        return gibbs(meta.prior, meta.beta, risks)

    def labelled(self, count):
        """Sequences of (task, dataset) from T, with their probabilities."""
        atoms = {
            (k, z): mass
            for k in self.tasks
            for z in self.datasets
            if (mass := float(self.p.train[k]) * self.chance(k, z))
        }
        for draw in itertools.product(atoms, repeat=count):
            yield draw, math.prod(atoms[atom] for atom in draw)

    def quantities(self):
        p, n = self.p, self.p.n
        joint = {}  # (tasks, datasets, theta, hypotheses)
        for draw, mass in self.labelled(n):
            ks, zs = zip(*draw, strict=True)
            for theta, chance in enumerate(self.meta(zs)):
                for ws in itertools.product(self.hypotheses, repeat=n):
                    fitted = math.prod(self.base[theta, z][w] for z, w in zip(zs, ws, strict=True))
                    if chance * fitted:
                        joint[ks, zs, theta, ws] = mass * chance * fitted
        fresh = {  # (theta, task, dataset, hypothesis)
            (theta, k, z, w): mass * float(p.test[k]) * self.chance(k, z) * self.base[theta, z][w]
            for theta, mass in marginal(joint, lambda o: o[2]).items()
            for k, z, w in itertools.product(self.tasks, self.datasets, self.hypotheses)
        }
        q_z = {z: self.mixture(p.test, z) for z in self.datasets}
        outputs = marginal(joint, lambda o: o[2:])

        def over_tasks(function):
            return sum(mass * function(o, i) for o, mass in joint.items() for i in range(n)) / n

        @cache
        def moment(w, power):
            return sum(mass * self.fit(w, z) ** power for z, mass in q_z.items())

        def risk(k, w):
            return sum(chance * loss for chance, loss in zip(p.tasks[k], p.loss[w], strict=True))

        return {
            "empirical": over_tasks(lambda o, i: float(self.fit(o[3][i], o[1][i]))),
            "population": sum(mass * risk(o[1], o[3]) for o, mass in fresh.items()),
            "kl_tasks": kl(zip(p.train, p.test, strict=True)),
            "kl_data": kl((self.mixture(p.train, z), q_z[z]) for z in self.datasets),
            "mi_meta": information(joint, lambda o: o[2], lambda o: o[1]),
            "mi_meta_tasks": information(joint, lambda o: o[2], lambda o: o[0]),
            "mi_joint": information(joint, lambda o: o[2:], lambda o: o[1]),
            "mi_task": sum(
                information(joint, lambda o, i=i: o[3][i], lambda o, i=i: o[1][i], lambda o: o[2])
                for i in range(n)
            )
            / n,
            "mi_task_fresh": information(fresh, lambda o: o[3], lambda o: o[2], lambda o: o[:2]),
            "decoupled": over_tasks(lambda o, i: moment(o[3][i], 1)),
            "decoupled_var": over_tasks(lambda o, i: moment(o[3][i], 2) - moment(o[3][i], 1) ** 2),
            "kl_joint": kl(
                (mass, outputs[o[1:]] * math.prod(q_z[z] for z in o[0]))
                for o, mass in marginal(joint, lambda o: o[1:]).items()
            ),
        }

    def subtask_quantities(self):
        n, gap, root, averaged = self.p.n, 0, 0, 0
        for target, weight in enumerate(self.p.subtask):
            mean_scale, mean_information = 0, [0] * n
            for sample, mass in self.labelled(2 * n):
                hits = sum(k == target for k, _ in sample)
                scale = mass * 2 / hits if hits else 0
                mean_scale += scale
                for i in range(n):
                    joint = self._sign_and_difference(sample, target, i)
                    value = max(information(joint, lambda o: o[0], lambda o: round(o[1], 11)), 0)
                    gap += weight * scale * sum(c * f * (-1) ** u for (u, f), c in joint.items())
                    root += weight * scale * math.sqrt(2 * value)
                    mean_information[i] += mass * value
            averaged += weight * mean_scale * sum(math.sqrt(2 * x) for x in mean_information)
        return {"gap_subtask": gap, "cmi_subtask": root, "cmi_subtask_averaged": averaged}

    def _sign_and_difference(self, sample, target, i):
        joint = defaultdict(float)
        for signs in itertools.product((0, 1), repeat=self.p.n):
            picked = tuple(sample[2 * j + sign][1] for j, sign in enumerate(signs))
            for theta, chance in enumerate(self.meta(picked)):
                a, b = ((k == target) * self.g(theta, z) for k, z in sample[2 * i : 2 * i + 2])
                joint[signs[i], a - b] += chance / 2**self.p.n
        return joint
