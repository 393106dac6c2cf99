"""Finite problems by enumeration of ordered samples, from the definitions in docs/quantities.md.

It shares no code with the engine. A law is a dict from outcomes to their probabilities.
"""

import itertools
import math
from collections import defaultdict
from fractions import Fraction
from functools import cache, cached_property
from statistics import fmean
from typing import NamedTuple

TIE = 1e-13  # scores that are this close count as equal


def gibbs(prior, beta, risks):
    best = min(risk for weight, risk in zip(prior, risks, strict=True) if weight)
    if beta == math.inf:
        tilts = [abs(risk - best) < TIE for risk in risks]
    else:
        tilts = [math.exp(-beta * max(risk - best, 0)) for risk in risks]
    weights = [float(weight) * tilt for weight, tilt in zip(prior, tilts, strict=True)]
    return [weight / sum(weights) for weight in weights]


def law_of(pairs):
    """From outcomes and masses, among which an outcome may recur."""
    law = defaultdict(float)
    for outcome, mass in pairs:
        if mass:
            law[outcome] += mass
    return dict(law)


def marginal(joint, key):
    return law_of((key(outcome), mass) for outcome, mass in joint.items())


def mean(law, function):
    return sum(mass * function(outcome) for outcome, mass in law.items())


def sequences(law, count):
    """The law of so many independent draws, in order."""
    return {
        draw: math.prod(law[outcome] for outcome in draw)
        for draw in itertools.product(law, repeat=count)
    }


def kl(pairs):
    """From the two masses of every outcome. Each term is p log(p/q) − p + q, which is of second
    order where p and q agree, so that the root of a divergence of 0 is no rounding error's root."""

    def term(p, q):
        if not p or not q:
            return math.inf if p else q
        excess = (p - q) / q
        return p * (math.log1p(excess) if excess > -0.5 else math.log(p / q)) - (p - q)

    return max(0.0, sum(term(float(p), float(q)) for p, q in pairs))


def against_product(joint, x, y):
    """For every pair of values of x and y: its mass, and the product of their masses."""
    both, xs, ys = marginal(joint, lambda o: (x(o), y(o))), marginal(joint, x), marginal(joint, y)
    total = sum(joint.values())
    return [(both.get((a, b), 0), xs[a] * ys[b] / total) for a in xs for b in ys]


def information(joint, x=lambda o: o[0], y=lambda o: o[1], given=lambda o: None):
    parts = defaultdict(dict)
    for outcome, mass in joint.items():
        parts[given(outcome)][outcome] = mass
    return sum(kl(against_product(part, x, y)) for part in parts.values())


def lautum(joint, x=lambda o: o[0], y=lambda o: o[1]):
    return kl((product, mass) for mass, product in against_product(joint, x, y))


def number(digits, base):
    """The place of a sequence in lexicographic order."""
    return sum(digit * base**power for power, digit in enumerate(reversed(digits)))


class Training(NamedTuple):
    tasks: tuple
    datasets: tuple
    theta: int
    hypotheses: tuple


class Fresh(NamedTuple):
    theta: int
    task: int
    dataset: object
    hypothesis: int


class TwoLevels:
    """What the finite kinds share. A kind gives the law of each task's dataset, and `fit`, the
    score of a hypothesis on a dataset. With `sense` −1 the learners maximise it."""

    sense = 1

    def __init__(self, problem, data_laws, hypotheses):
        self.p = p = problem
        self.fit, self.g, self.meta = map(cache, (self.fit, self.g, self.meta))
        self._sign_and_theta = cache(self._sign_and_theta)
        self.data_laws, self.hypotheses = data_laws, range(hypotheses)
        self.datasets = sorted({z for law in data_laws for z in law})
        self.thetas = range(len(p.base.prior or p.base.table))
        self.base = {(t, z): self._base(t, z) for t in self.thetas for z in self.datasets}

    def _base(self, theta, z):
        if self.p.base.table:
            return list(map(float, self.p.base.table[theta][self.row([z])]))
        risks = [self.sense * self.fit(w, z) for w in self.hypotheses]
        return gibbs(self.p.base.prior[theta], self.p.base.beta, risks)

    def g(self, theta, z):
        """The base learner's mean score on its own dataset."""
        return sum(mass * self.fit(w, z) for w, mass in enumerate(self.base[theta, z]))

    def meta(self, zs):
        meta = self.p.meta
        if meta is None:
            return [1.0]
        if meta.table:
            return list(map(float, meta.table[self.row(zs)]))
        risks = [self.sense * fmean(self.g(theta, z) for z in zs) for theta in self.thetas]
        return gibbs(meta.prior, meta.beta, risks)

    def risk(self, k, w):
        return mean(self.data_laws[k], lambda z: self.fit(w, z))

    def labelled(self, environment):
        """The law of a task and its dataset."""
        return law_of(
            ((k, z), float(weight) * mass)
            for k, weight in enumerate(environment)
            for z, mass in self.data_laws[k].items()
        )

    def mixture(self, environment):
        return marginal(self.labelled(environment), lambda o: o[1])

    @cached_property
    def training(self):
        pairs = []
        for draw, mass in sequences(self.labelled(self.p.train), self.p.n).items():
            ks, zs = zip(*draw, strict=True)
            for theta, chance in enumerate(self.meta(zs)):
                for ws in itertools.product(self.hypotheses, repeat=self.p.n):
                    fitted = math.prod(self.base[theta, z][w] for z, w in zip(zs, ws, strict=True))
                    pairs.append((Training(ks, zs, theta, ws), mass * chance * fitted))
        return law_of(pairs)

    @cached_property
    def theta_law(self):
        return marginal(self.training, lambda o: o.theta)

    def fresh(self, environment):
        return law_of(
            (Fresh(theta, k, z, w), weight * mass * self.base[theta, z][w])
            for theta, weight in self.theta_law.items()
            for (k, z), mass in self.labelled(environment).items()
            for w in self.hypotheses
        )

    def over_tasks(self, function):
        """The mean of function(W_i, Z_i), over training and over i."""
        return mean(self.training, lambda o: fmean(map(function, o.hypotheses, o.datasets)))

    def shared_quantities(self):
        p, joint, fresh = self.p, self.training, self.fresh(self.p.test)
        train, test = self.mixture(p.train), self.mixture(p.test)
        risks = {o: self.risk(*o) for o in {(o.task, o.hypothesis) for o in fresh}}
        on_test = [mean(test, lambda z, w=w: self.fit(w, z)) for w in self.hypotheses]
        empirical = self.over_tasks(self.fit)
        population = mean(fresh, lambda o: risks[o.task, o.hypothesis])

        def about_own_data(i):
            return information(
                joint, lambda o: o.hypotheses[i], lambda o: o.datasets[i], lambda o: o.theta
            )

        return {
            "n": p.n,
            "empirical": empirical,
            "population": population,
            "gap": empirical - population,
            "kl_tasks": kl(zip(p.train, p.test, strict=True)),
            "kl_data": kl((train.get(z, 0), test.get(z, 0)) for z in self.datasets),
            "mi_meta": information(joint, lambda o: o.theta, lambda o: o.datasets),
            "mi_meta_tasks": information(joint, lambda o: o.theta, lambda o: o.tasks),
            "mi_joint": information(joint, lambda o: (o.theta, o.hypotheses), lambda o: o.datasets),
            "mi_task": fmean(map(about_own_data, range(p.n))),
            "mi_task_fresh": information(
                fresh, lambda o: o.hypothesis, lambda o: o.dataset, lambda o: (o.theta, o.task)
            ),
            "decoupled": self.over_tasks(lambda w, z: on_test[w]),
        }

    def subtask(self):
        """The gap, and the mean of the roots of I(f_i; U_i): at each super-sample, and averaged."""
        n, gap, root, averaged = self.p.n, 0, 0, 0
        samples = sequences(self.labelled(self.p.train), 2 * n)

        @cache  # many super-samples give one law
        def of_pair(outcomes):
            joint = law_of(outcomes)
            signed = mean(joint, lambda o: (-1) ** o[0] * o[1])
            return information(joint, y=lambda o: round(o[1], 11)), signed

        for target, weight in law_of(enumerate(self.p.subtask)).items():
            mean_scale, mean_information = 0, [0] * n
            for sample, mass in samples.items():
                hits = sum(k == target for k, _ in sample)
                scale = mass * 2 / hits if hits else 0
                mean_scale += scale
                for i in range(n):
                    value, difference = of_pair(self._sign_and_difference(sample, target, i))
                    gap += weight * scale * difference
                    root += weight * scale * math.sqrt(value)
                    mean_information[i] += mass * value
            averaged += weight * mean_scale * sum(map(math.sqrt, mean_information))
        return gap, root, averaged

    def _sign_and_difference(self, sample, target, i):
        """The values of U_i and f_i at each θ, with their chances."""
        (k, z), (other_k, other_z) = sample[2 * i : 2 * i + 2]
        differences = [
            (k == target) * self.g(theta, z) - (other_k == target) * self.g(theta, other_z)
            for theta in self.thetas
        ]
        chances = self._sign_and_theta(tuple(z for _, z in sample), i)
        return tuple(((sign, differences[theta]), mass) for (sign, theta), mass in chances.items())

    def _sign_and_theta(self, zs, i):
        pairs = []
        for signs in itertools.product((0, 1), repeat=self.p.n):
            picked = tuple(zs[2 * j + sign] for j, sign in enumerate(signs))
            for theta, chance in enumerate(self.meta(picked)):
                pairs.append(((signs[i], theta), chance / 2**self.p.n))
        return law_of(pairs)


class BruteForce(TwoLevels):
    """Every quantity of a supervised problem, in three groups by what they cost."""

    def __init__(self, problem):
        self.sample_laws = [law_of(enumerate(task)) for task in problem.tasks]
        self.least, self.most = min(map(min, problem.loss)), max(map(max, problem.loss))
        data_laws = [sequences(law, problem.m) for law in self.sample_laws]
        super().__init__(problem, data_laws, len(problem.loss))

    def fit(self, w, z):
        return sum(self.p.loss[w][s] for s in z) / Fraction(len(z))

    def row(self, zs):
        return number([s for z in zs for s in z], len(self.p.tasks[0]))

    def quantities(self):
        p, joint, found = self.p, self.training, self.shared_quantities()
        train, test = self.mixture(p.train), self.mixture(p.test)
        sample = marginal(train, lambda z: z[0])
        outputs = marginal(joint, lambda o: (o.theta, o.hypotheses))
        with_data = marginal(joint, lambda o: (o.datasets, (o.theta, o.hypotheses)))
        test_sets = sequences(test, p.n)
        task_pairs = law_of(
            ((a, b), x * y)
            for a, x in zip(p.tasks, p.train, strict=True)
            for b, y in zip(p.tasks, p.test, strict=True)
        )

        def fresh_fit(environment):
            return mean(self.fresh(environment), lambda o: self.fit(o.hypothesis, o.dataset))

        def variance(law, function):
            centre = mean(law, function)
            return mean(law, lambda o: (function(o) - centre) ** 2)

        def variational(w):
            moment = mean(test, lambda z: math.exp(self.fit(w, z) - self.most))
            return mean(train, lambda z: self.fit(w, z)) - math.log(moment) - self.most

        def about_one_task(i):
            return information(joint, lambda o: o.theta, lambda o: o.datasets[i])

        variances = [variance(test, lambda z, w=w: self.fit(w, z)) for w in self.hypotheses]
        betas = {
            f"{level}_beta": learner.beta
            for level, learner in (("base", p.base), ("meta", p.meta))
            if learner is not None and not learner.table
        }
        return (found | betas) | {
            "m": p.m,
            "sigma": (self.most - self.least) / 2,
            "kl_pairs": mean(task_pairs, lambda pair: kl(zip(*pair, strict=True))),
            "kl_joint": kl(
                (with_data.get((zs, output), 0), mass * test_sets.get(zs, 0))
                for zs in itertools.product(self.datasets, repeat=p.n)
                for output, mass in outputs.items()
            ),
            "decoupled_var": self.over_tasks(lambda w, z: variances[w]),
            "gap_env": found["empirical"] - fresh_fit(p.test),
            "gap_task": fresh_fit(p.test) - found["population"],
            "gen_meta": fresh_fit(p.train) - found["empirical"],
            "donsker_varadhan": max(map(variational, self.hypotheses)),
            "sample_entropy": -mean(sample, lambda s: math.log(sample[s])),
            "sample_var": variance(sample, lambda s: s),
            "lautum_meta": lautum(joint, lambda o: o.theta, lambda o: o.datasets),
            "root_mi_one_task": fmean(
                math.sqrt(about_one_task(i) + found["kl_data"]) for i in range(p.n)
            ),
        }

    def subtask_quantities(self):
        gap, root, averaged = self.subtask()
        return {
            "gap_subtask": gap,
            "cmi_subtask": math.sqrt(2) * root,
            "cmi_subtask_averaged": math.sqrt(2) * averaged,
        }

    def task_level_quantities(self):
        """Those that are computed at each theta and test task, and then averaged."""
        test, found = law_of(enumerate(self.p.test)), defaultdict(float)
        for (theta, mass), (k, weight) in itertools.product(self.theta_law.items(), test.items()):
            for name, value in (self._plain(theta, k) | self._conditional(theta, k)).items():
                found[name] += mass * weight * value

        def root_without_theta(k):
            fresh = self.fresh([task == k for task in range(len(self.p.tasks))])
            return math.sqrt(information(fresh, lambda o: o.hypothesis, lambda o: o.dataset))

        return {**found, "root_mi_marginal": mean(test, root_without_theta)}

    def _plain(self, theta, k):
        p, samples = self.p, range(self.p.m)
        joint = law_of(  # of W and Z
            ((w, z), mass * self.base[theta, z][w])
            for z, mass in self.data_laws[k].items()
            for w in self.hypotheses
        )
        risks = [sum(c * x for c, x in zip(p.tasks[k], row, strict=True)) for row in p.loss]
        fit, risk = mean(joint, lambda o: self.fit(*o)), mean(joint, lambda o: risks[o[0]])
        by_sample = [
            against_product(joint, lambda o: o[0], lambda o, j=j: o[1][j]) for j in samples
        ]
        found = {
            "gen": risk - fit,
            "gen_abs": abs(risk - fit),
            "root_mi_fresh": math.sqrt(information(joint)),
            "root_mi_sample": fmean(math.sqrt(kl(pairs)) for pairs in by_sample),
            "tv_sample": fmean(sum(abs(a - b) for a, b in pairs) / 2 for pairs in by_sample),
            "lautum_task": lautum(joint),
        }
        if not p.base.table:
            prior = p.base.prior[theta]
            found["kl_prior"] = mean(
                self.data_laws[k], lambda z: kl(zip(self.base[theta, z], prior, strict=True))
            )
        if self.least < self.most:
            # Each coin has its two masses summed apart, since 1 − r̄ in floats need not reach 0.
            r = self._coin(joint, lambda o: self.fit(*o))
            big_r = self._coin(joint, lambda o: risks[o[0]])
            found |= {
                "scaled_fit": r[0],
                "scaled_risk": big_r[0],
                "kl_risks": kl(zip(r, big_r, strict=True)),
                "kl_risks_midway": kl((a, (a + b) / 2) for a, b in zip(r, big_r, strict=True)),
            }
        return found

    def _coin(self, law, loss):
        width = self.most - self.least
        return (
            mean(law, lambda o: (loss(o) - self.least) / width),
            mean(law, lambda o: (self.most - loss(o)) / width),
        )

    def _conditional(self, theta, k):
        """The informations about the bits that pick a dataset from m pairs of samples."""
        m, loss, found = self.p.m, self.p.loss, defaultdict(float)
        for pairs, mass in sequences(sequences(self.sample_laws[k], 2), m).items():
            joint = law_of(  # of W and B
                ((w, bits), chance / 2**m)
                for bits in itertools.product((0, 1), repeat=m)
                for w, chance in enumerate(
                    self.base[theta, tuple(pair[b] for pair, b in zip(pairs, bits, strict=True))]
                )
            )
            found["root_cmi_dataset"] += mass * information(joint)
            for j, (first, second) in enumerate(pairs):
                with_bit = law_of(((w, bits[j]), c) for (w, bits), c in joint.items())
                in_losses = information(
                    law_of(
                        (((loss[w][first], loss[w][second]), bit), c)
                        for (w, bit), c in with_bit.items()
                    )
                )
                found["root_cmi_sample"] += mass * math.sqrt(information(with_bit)) / m
                found["root_cmi_losses"] += mass * math.sqrt(in_losses) / m
                found["cmi_losses"] += mass * in_losses / m
        return {**found, "root_cmi_dataset": math.sqrt(found["root_cmi_dataset"])}
