"""The notation by its definitions, over one table of all outcomes, with none of the engine's code.

A variable is a column of the table. A new variable splits each outcome into several, and only
those of positive probability are kept. Numbers are fractions where they can be, and otherwise have
80 digits, of which 45 tell two values apart.
"""

import itertools
import math
import operator
from collections import defaultdict
from fractions import Fraction
from functools import cache, cached_property, reduce
from types import SimpleNamespace

import mpmath

mp = mpmath.mp.clone()
mp.dps = 80
NOISE = mp.mpf(10) ** -60
INF, NAN = math.inf, math.nan  # the only floats


class TooMany(Exception):
    """The table would have too many outcomes."""


class NotApplicable(Exception):
    """An index is past the end, or a table is asked for its beta."""


# Numbers.


def real(x):
    return mp.mpf(x.numerator) / x.denominator if isinstance(x, Fraction | int) else x


def is_rational(*xs):
    return all(isinstance(x, Fraction | int) for x in xs)


def has_no_value(x):
    return isinstance(x, float) and math.isnan(x)


def denoised(x):
    return 0 if abs(x) < NOISE else x


def sign(x):
    return (x > 0) - (x < 0)


def add(x, y):
    if isinstance(x, float) or isinstance(y, float):
        return sum(z for z in (x, y) if isinstance(z, float))
    return x + y if is_rational(x, y) else denoised(real(x) + real(y))


def subtract(x, y):
    return add(x, -y)


def multiply(x, y):
    if has_no_value(x) or has_no_value(y):
        return NAN
    if x == 0 or y == 0:
        return 0
    if isinstance(x, float) or isinstance(y, float):
        return sign(x) * sign(y) * INF
    return x * y if is_rational(x, y) else real(x) * real(y)


def divide(x, y):
    if isinstance(y, float):
        return NAN if isinstance(x, float) or has_no_value(y) else 0
    return multiply(x, INF if y == 0 else Fraction(1) / y if is_rational(y) else 1 / y)


def log(x):
    if has_no_value(x) or x < 0:
        return NAN
    return -INF if x == 0 else x if isinstance(x, float) else denoised(mp.log(real(x)))


def exp(x):
    if isinstance(x, float):
        return 0 if x < 0 else x
    return mp.exp(real(x)) if x else 1


def sqrt(x):
    if has_no_value(x) or x < 0:
        return NAN
    return x if isinstance(x, float) or x == 0 else mp.sqrt(real(x))


def power(x, y):
    if is_rational(y) and y.denominator == 1 and y > 0:
        return reduce(multiply, [x] * int(y))
    return exp(multiply(y, log(x)))


def order(x, y):
    """-1, 0 or 1."""
    if has_no_value(x) or has_no_value(y):
        return NAN
    return 0 if isinstance(x, float) and x == y else sign(subtract(x, y))


def maximum(x, y):
    return {-1: y, 0: x, 1: x}.get(order(x, y), NAN)


def minimum(x, y):
    return -maximum(-x, -y)


def add_up(xs):
    return reduce(add, xs, 0)


def coin_divergence(a, b):
    if any(order(x, 0) not in (0, 1) or order(x, 1) not in (0, -1) for x in (a, b)):
        return NAN
    sides = (a, b), (subtract(1, a), subtract(1, b))
    return add_up(multiply(x, log(divide(x, y))) for x, y in sides)


@cache
def largest_coin(a, c):
    if has_no_value(coin_divergence(a, a)) or has_no_value(c) or c < 0:
        return NAN
    if c in (0, INF) or order(a, 1) == 0:
        return 1 if c else a
    low, high = real(a), mp.mpf(1)
    for _ in range(170):
        middle = (low + high) / 2
        low, high = (low, middle) if coin_divergence(a, middle) > real(c) else (middle, high)
    return low


def name_of(x):
    """Equal for equal values."""
    if isinstance(x, tuple):
        return tuple(map(name_of, x))
    if has_no_value(x):
        raise NotApplicable
    if isinstance(x, float):
        return x
    return round(x * 10**45) if is_rational(x) else int(mp.nint(x * 10**45))


def normalised(weights):
    whole = add_up(weights)
    return [divide(weight, whole) for weight in weights]


# Variables.


class Table:
    """Stage k lists the outcomes of the first k new variables."""

    def __init__(self, limit):
        self.limit, self.weights, self.parents = limit, [[1]], [None]
        self.has_tie = False  # of two values that floats may put in either order

    def column(self, x):
        if isinstance(x, Column):
            return x
        if isinstance(x, list | tuple):
            return self.apply(lambda *entries: entries, *flatten(x))
        return Column(self, 0, [Fraction(repr(float(x))) if is_decimal(x) else x])

    def align(self, *variables):
        """The first stage that has them all, and their values there."""
        columns = list(map(self.column, variables))
        stage, found = max((column.stage for column in columns), default=0), []
        for column in columns:
            values = column.values
            for parents in self.parents[column.stage + 1 : stage + 1]:
                values = [values[k] for k in parents]
            found.append(values)
        return stage, list(zip(*found, strict=True)) if found else [()]

    def apply(self, function, *variables):
        (stage, rows), found = self.align(*variables), {}
        for row in rows:
            if (key := tuple(map(id, row))) not in found:
                found[key] = function(*row)
        return Column(self, stage, [found[tuple(map(id, row))] for row in rows])

    def split(self, laws):
        """A new variable, from the law that it has on each outcome."""
        last = Column(self, len(self.weights) - 1, self.weights[-1])
        rows = self.align(laws, last)[1]
        if sum(len(law) for law, _ in rows) > self.limit:
            raise TooMany
        outcomes = [
            (k, value, multiply(weight, chance))
            for k, (law, weight) in enumerate(rows)
            for value, chance in law.values()
        ]
        parents, values, weights = zip(*outcomes, strict=True)
        self.parents.append(parents)
        self.weights.append(weights)
        return Column(self, last.stage + 1, values)

    def laws(self, x, at):
        """On each outcome, the law of x given `at`: a dict from names to values and chances."""
        x, at = self.column(x), self.apply(name_of, at)
        names = self.apply(lambda value: None if has_no_value(value) else name_of(value), x)
        stage, rows = self.align(x, names, at)
        groups = defaultdict(dict)
        for (value, name, known), weight in zip(rows, self.weights[stage], strict=True):
            groups[known].setdefault(name, (value, []))[1].append(weight)
        laws = {}
        for known, group in groups.items():
            chances = normalised([add_up(weights) for _, weights in group.values()])
            laws[known] = {n: (group[n][0], p) for n, p in zip(group, chances, strict=True)}
        return self.apply(laws.get, at)


def is_decimal(x):
    return isinstance(x, float) and math.isfinite(x)


def flatten(x):
    return [leaf for entry in x for leaf in flatten(entry)] if isinstance(x, list | tuple) else [x]


def _by_outcome(function, swapped=False):
    def method(self, other):
        return self.table.apply(function, *((other, self) if swapped else (self, other)))

    return method


def _comparison(*orders):
    def method(self, other):
        def occurs(x, y):
            found = order(x, y)
            self.table.has_tie |= found == 0 and not type(x) is type(y) is int
            return NAN if has_no_value(found) else int(found in orders)

        event = self.table.apply(occurs, self, other)
        event.sides = self, self.table.column(other)
        return event

    return method


class Column:
    def __init__(self, table, stage, values):
        self.table, self.stage, self.values = table, stage, values

    __add__ = __radd__ = _by_outcome(add)
    __mul__ = __rmul__ = _by_outcome(multiply)
    __sub__, __rsub__ = _by_outcome(subtract), _by_outcome(subtract, swapped=True)
    __truediv__, __rtruediv__ = _by_outcome(divide), _by_outcome(divide, swapped=True)
    __pow__, __and__, __or__ = _by_outcome(power), _by_outcome(minimum), _by_outcome(maximum)
    __lt__, __le__, __eq__ = _comparison(-1), _comparison(-1, 0), _comparison(0)
    __gt__, __ge__, __ne__ = _comparison(1), _comparison(1, 0), _comparison(-1, 1)

    def __neg__(self):
        return self.table.apply(operator.neg, self)

    def __abs__(self):
        return self.table.apply(abs, self)

    def __invert__(self):
        return 1 - self

    def __array_ufunc__(self, ufunc, method, *inputs):
        return self.table.apply(globals()[ufunc.__name__], *inputs)

    @property
    def value(self):
        assert len(set(map(id, self.values))) == 1 or len(set(map(name_of, self.values))) == 1
        return self.values[0]


def whole(x, size):
    """An index below the size."""
    if isinstance(x, float) or order(x, int(x + Fraction(1, 2))) != 0 or not 0 <= x < size:
        raise NotApplicable
    return int(x + Fraction(1, 2))


def choose(index, options):
    index.table.apply(lambda k: whole(k, len(options)), index)
    if isinstance(options[0], list):
        return Row(choose(index, column) for column in zip(*options, strict=True))
    return index.table.apply(lambda k, *xs: xs[whole(k, len(xs))], index, *options)


def constant(x):
    return int(x.value) if isinstance(x, Column) else x


class Row(list):
    def __getitem__(self, index):
        if isinstance(index, slice):
            start, stop = constant(index.start), constant(index.stop)
            if max(abs(start or 0), abs(stop or 0)) > len(self):
                raise NotApplicable
            return Row(list(self)[start:stop])
        return self._at(index, lambda k: list(self)[k])

    def without(self, index):
        return self._at(index, lambda k: Row(x for j, x in enumerate(self) if j != k))

    def replace(self, index, new):
        new = Row(new) if isinstance(new, list) else new
        return self._at(index, lambda k: Row(new if j == k else x for j, x in enumerate(self)))

    def _at(self, index, result):
        if isinstance(index, Column) and index.stage and self:
            return choose(index, [result(k) for k in range(len(self))])
        if isinstance(index, Column) and index.stage:
            raise NotApplicable
        if not -len(self) <= constant(index) < len(self):
            raise NotApplicable
        return result(constant(index) % len(self))


class Law:
    """`like` is a variable of the same shape as its outcomes, which are flat tuples."""

    def __init__(self, laws, like=None):
        self.laws, self.like, self.table = laws, like, laws.table

    def __getitem__(self, x):
        return self.table.apply(lambda law, x: law.get(name_of(x), (x, 0))[1], self.laws, [x])

    def draw(self):
        drawn, places = self.table.split(self.laws), itertools.count()

        def rebuild(like):
            if isinstance(like, list | tuple):
                return Row(map(rebuild, like))
            return self.table.apply(operator.itemgetter(next(places)), drawn)

        return rebuild(self.like)


def listed(chances):
    """The law of 0, 1, … that has these chances."""
    return {name_of((k,)): ((k,), chance) for k, chance in enumerate(chances) if chance}


class Operators:
    def __init__(self, table):
        self._table, self._apply = table, table.apply

    def E(self, x, at=()):
        def mean(law):
            return add_up(multiply(*pair) for pair in law.values())

        return self._apply(mean, self._table.laws(x, [at]))

    Pr = E

    def Var(self, x, at=()):
        return self.E((self._table.column(x) - self.E(x, at)) ** 2, at)

    def sup(self, x, at=()):
        laws = self._table.laws(x, [at])
        return self._apply(lambda law: reduce(maximum, (x for x, _ in law.values())), laws)

    def law(self, x, at=()):
        return Law(self._table.laws([x], [at]), x)

    def draw(self, p):
        return p.draw()

    def coin(self, x):
        return Law(self._apply(lambda bias: listed([1 - bias, bias]), x)).draw()

    def H(self, x, given=(), at=()):
        return self.E(-self._apply(log, self.law(x, [given, at])[x]), at)

    def density(self, x, y, given=()):
        return self._apply(log, self.law(x, [y, given])[x] / self.law(x, given)[x])

    def I(self, x, y, given=(), at=()):  # noqa: E743
        return self.E(self.density(x, y, [given, at]), at)

    def _divergence(self, function, p, r):
        def of_laws(first, second):
            names = first.keys() | second.keys()
            return function([[law.get(n, (n, 0))[1] for law in (first, second)] for n in names])

        return self._apply(of_laws, p.laws, r.laws)

    def KL(self, p, r):
        def kl(pairs):
            return add_up(multiply(a, log(divide(a, b))) for a, b in pairs)

        return self._divergence(kl, p, r)

    def TV(self, p, r):
        return self._divergence(lambda pairs: add_up(abs(subtract(*x)) for x in pairs), p, r) / 2

    def renyi(self, p, r, alpha):
        alpha = self._table.column(alpha).value

        def renyi(pairs):
            if alpha == INF:
                return log(reduce(maximum, (divide(a, b) for a, b in pairs)))
            terms = (multiply(a, power(divide(a, b), alpha - 1)) for a, b in pairs if a)
            return divide(log(add_up(terms)), alpha - 1)

        return self.KL(p, r) if alpha == 1 else self._divergence(renyi, p, r)

    def leakage(self, x, y):
        return self._apply(log, self.E(self.sup(self._apply(exp, self.density(x, y)), y)))

    def sibson(self, x, y, alpha):
        alpha = self._table.column(alpha)
        if alpha.value in (1, INF):
            return self.I(x, y) if alpha.value == 1 else self.leakage(x, y)
        moment = self.E(self._apply(exp, (alpha - 1) * self.density(x, y)), y)
        return alpha / (alpha - 1) * self._apply(log, self.E(moment ** (1 / alpha)))

    def kl(self, a, b):
        return self._apply(coin_divergence, a, b)

    def kl_inverse(self, a, c):
        return self._apply(largest_coin, a, c)

    def where(self, event, a, b):
        return self._apply(lambda e, a, b: {1: a, 0: b}.get(e, NAN), event, a, b)

    def _loop(self, join, f, count):
        if constant(count) < 1:
            raise NotApplicable
        terms = [self._table.column(f(self._table.column(j))) for j in range(constant(count))]
        return reduce(lambda x, y: self._apply(join, x, y), terms)

    def total(self, f, count):
        return self._loop(add, f, count) if constant(count) else self._table.column(0)

    def mean(self, f, count):
        return self._loop(add, f, count) / count

    def least(self, f, count):
        return self._loop(minimum, f, count)

    def greatest(self, f, count):
        return self._loop(maximum, f, count)


# Learners.


def gibbs(prior, beta, risks):
    if beta == INF:
        best = reduce(minimum, itertools.compress(risks, prior))
        tilts = [int(order(risk, best) == 0) for risk in risks]
    else:
        tilts = [exp(multiply(-beta, risk)) for risk in risks]
    return normalised(list(map(multiply, prior, tilts)))


def mean_of(xs):
    return divide(add_up(xs), len(xs))


class Model:
    """A problem's tables, and what its learners do on each input."""

    def __init__(self, p):
        self.p, self.m, self.sense, self.meta = p, getattr(p, "m", 1), 1, None
        if p.kind == "learning":
            self.laws, self.loss, self.predictions = [p.data, p.target], p.loss, p.predictions
            self.base, self.priors, self.tables = p.learner, [p.learner.prior], [p.learner.table]
        else:
            self.laws, self.loss = getattr(self, "_" + p.kind.replace("-", "_"))()
            self.predictions, self.base, self.meta = self.loss, p.base, p.meta
            uniform = [Fraction(1, len(self.loss))] * len(self.loss)
            self.priors, self.tables = p.base.prior or [uniform] * len(p.base.table), p.base.table
        self.symbols = range(len(self.laws[0]))
        self.posterior, self.fit = cache(self.posterior), cache(self.fit)

    def _supervised(self):
        return self.p.tasks, self.p.loss

    def _rl(self):
        """The one sample is the MDP, and the learners maximise the return."""
        p, self.sense = self.p, -1

        def value(mdp, policy, s, steps):
            def onward(a):
                moves = enumerate(mdp.transition[s][a]) if steps else ()
                return sum(chance * value(mdp, policy, t, steps - 1) for t, chance in moves)

            return sum(
                c * (mdp.reward[s][a] + p.gamma * onward(a)) for a, c in enumerate(policy[s])
            )

        def expected(mdp, policy):
            return sum(c * value(mdp, policy, s, p.horizon) for s, c in enumerate(mdp.start))

        laws = [[int(k == j) for j in range(len(p.mdp))] for k in range(len(p.mdp))]
        return laws, [[expected(mdp, policy) for mdp in p.mdp] for policy in p.policies]

    def _offline_rl(self):
        """A sample has a logged (s, a, r, s′, s″) for each step."""
        p = self.p

        def logged(mdp):
            states, actions = range(len(mdp.start)), range(len(mdp.reward[0]))
            return {
                (s, a, mdp.reward[s][a], t, u): chance
                for s, a, t, u in itertools.product(states, actions, states, states)
                if (chance := mdp.data[s][a] * mdp.transition[s][a][t] * mdp.transition[s][a][u])
            }

        def error(q, h, s, a, reward, *successors):
            first, second = (max(q[h + 1][t]) if h + 1 < len(q) else 0 for t in successors)
            return (q[h][s][a] - reward - first) ** 2 - Fraction((first - second) ** 2, 2)

        logs = list(map(logged, p.mdp))
        samples = list(itertools.product(sorted(set().union(*logs)), repeat=p.horizon))
        laws = [[math.prod(log.get(x, 0) for x in z) for z in samples] for log in logs]
        return laws, [
            [mean_of([error(q, h, *x) for h, x in enumerate(z)]) for z in samples] for q in p.q
        ]

    def datasets(self, length):
        return list(itertools.product(self.symbols, repeat=length))

    def training_risk(self, w, z):
        return mean_of([self.loss[w][s] for s in z])

    def risk(self, task, w):
        return sum(map(operator.mul, self.laws[task], self.loss[w]))

    def posterior(self, theta, z):
        if self.base.beta is not None:
            risks = [self.sense * self.training_risk(w, z) for w in range(len(self.loss))]
            return gibbs(self.priors[theta], self.base.beta, risks)
        rows = self.datasets(self.m)
        if self.base.get("symmetric"):
            rows, z = [row for row in rows if row == tuple(sorted(row))], tuple(sorted(z))
        return self.tables[theta][rows.index(z)]

    def over_posterior(self, theta, z, score):
        return add_up(multiply(c, score(w)) for w, c in enumerate(self.posterior(theta, z)))

    def fit(self, theta, z):
        return self.over_posterior(theta, z, lambda w: self.training_risk(w, z))

    def over_tasks(self, environment, score):
        return add_up(
            multiply(weight * math.prod(self.laws[k][s] for s in z), score(k, z))
            for k, weight in enumerate(environment)
            for z in self.datasets(self.m)
        )

    def hyperposterior(self, samples):
        if self.meta is None:
            return [1]
        if self.meta.beta is None:
            return self.meta.table[reduce(lambda rank, s: rank * len(self.symbols) + s, samples)]
        zs = [samples[k : k + self.m] for k in range(0, len(samples), self.m)]
        fits = [mean_of([self.fit(theta, z) for z in zs]) for theta in range(len(self.priors))]
        return gibbs(self.meta.prior, self.meta.beta, [self.sense * fit for fit in fits])


class Learner:
    """What both levels share. A level gives `sample`, `learner`, `loss`, and the rest."""

    def __init__(self, table, model, size, hypotheses):
        self.table, self.model, self.size, self.count = table, model, size, hypotheses
        self.m, self.hypotheses = table.column(size), table.column(hypotheses)

    def law(self, chances, *given):
        return Law(self.table.apply(lambda *xs: listed(chances(*xs)), *given))

    def of_hypothesis(self, function, w, *given):
        return self.table.apply(lambda w, *xs: function(whole(w, self.count), *xs), w, *given)

    def symbols_in(self, z, length):
        if len(z) != length:
            raise NotApplicable
        return self.table.apply(lambda z: tuple(whole(s, len(self.model.symbols)) for s in z), z)

    def uniform(self, size):
        return self.law(lambda: [Fraction(1, size)] * size).draw()

    def beta_of(self, section):
        if section is None or section.beta is None:
            raise NotApplicable
        return self.table.column(section.beta)

    S = cached_property(lambda self: Row(self.sample(j) for j in range(self.size)))
    ghost = cached_property(lambda self: Row(self.sample(None) for _ in range(self.size)))
    U = cached_property(lambda self: Row(self.uniform(2) for _ in range(self.size)))
    held_out = cached_property(lambda self: self.uniform(self.size + 1))
    posterior = cached_property(lambda self: self.learner(self.S))
    W = cached_property(lambda self: self.posterior.draw())
    gen = cached_property(lambda self: self.risk(self.W) - self.empirical_risk(self.W))

    @cached_property
    def pairs(self):
        columns = zip(self.U, self.S, self.ghost, strict=True)
        return Row(choose(bit, [[a, b], [b, a]]) for bit, a, b in columns)

    @cached_property
    def pool(self):
        seen, extra = list(self.S), self.ghost[0]
        return choose(self.held_out, [[*seen[:k], extra, *seen[k:]] for k in range(self.size + 1)])

    def empirical_risk(self, w):
        return sum(self.loss(w, self.S)) / self.m


class Base(Learner):
    def __init__(self, table, model, tau, theta=lambda: 0, target=None):
        super().__init__(table, model, model.m, len(model.loss))
        self.tau, self._theta = table.column(tau), theta
        self._target = tau if target is None else target
        self.data, self.target = (self.law(model.laws.__getitem__, k) for k in (tau, self._target))
        self.symbols, losses = table.column(len(model.symbols)), flatten(model.loss)
        self.sigma = table.column(max(losses) - min(losses)) / 2

    beta = property(lambda self: self.beta_of(self.model.base))
    prior = property(lambda self: self.law(self.model.priors.__getitem__, self._theta()))

    def sample(self, position):
        return self.data.draw()

    def learner(self, row):
        return self.law(self.model.posterior, self._theta(), self.symbols_in(row, self.size))

    def _entry(self, entries, w, z):
        if isinstance(z, list):
            self.of_hypothesis(int, w)
            return Row(self._entry(entries, w, sample) for sample in z)
        return self.of_hypothesis(lambda w, s: entries[w][whole(s, len(entries[w]))], w, z)

    def loss(self, w, z):
        return self._entry(self.model.loss, w, z)

    def prediction(self, w, z):
        return self._entry(self.model.predictions, w, z)

    def risk(self, w):
        return self.of_hypothesis(lambda w, k: self.model.risk(k, w), w, self.tau)

    def target_risk(self, w):
        return self.of_hypothesis(lambda w, k: self.model.risk(k, w), w, self._target)


class Meta(Learner):
    def __init__(self, table, model):
        super().__init__(table, model, model.p.n, len(model.priors))
        self.train, self.test = self.law(lambda: model.p.train), self.law(lambda: model.p.test)
        self.prior = self.law(lambda: (model.meta and model.meta.prior) or self._flat)
        self.task = cache(lambda i: self.new_task(self.train))

    _flat = property(lambda self: [Fraction(1, self.count)] * self.count)
    beta = property(lambda self: self.beta_of(self.model.meta))
    data = cached_property(lambda self: self._datasets(self.model.p.train))
    target = cached_property(lambda self: self._datasets(self.model.p.test))

    @property
    def sigma(self):
        model = self.model
        fits = [model.fit(t, z) for t in range(self.count) for z in model.datasets(model.m)]
        return self.table.column(subtract(reduce(maximum, fits), reduce(minimum, fits))) / 2

    def _datasets(self, environment):
        model, law = self.model, {}
        for z in model.datasets(model.m):
            if chance := model.over_tasks(environment, lambda k, other, z=z: int(other == z)):
                law[name_of(z)] = z, chance
        return Law(Column(self.table, 0, [law]), [None] * model.m)

    def new_task(self, environment):
        tau = self.table.apply(lambda k: whole(k, len(self.model.laws)), environment.draw())
        return Base(self.table, self.model, tau, lambda: self.W)

    def sample(self, position):
        return self.data.draw() if position is None else self.task(position).S

    def learner(self, row):
        if len(row) != self.size or any(len(z) != self.model.m for z in row):
            raise NotApplicable
        samples = self.symbols_in(flatten(row), self.size * self.model.m)
        return self.law(self.model.hyperposterior, samples)

    def loss(self, w, z):
        if z and not isinstance(z[0], list):
            return self.of_hypothesis(self.model.fit, w, self.symbols_in(z, self.model.m))
        return Row(self.loss(w, dataset) for dataset in z)

    def _mean_fit(self, environment, w):
        model = self.model
        return self.of_hypothesis(
            lambda t: model.over_tasks(environment, lambda k, z: model.fit(t, z)), w
        )

    def risk(self, w):
        return self._mean_fit(self.model.p.train, w)

    def target_risk(self, w):
        return self._mean_fit(self.model.p.test, w)

    def meta_risk(self, w):
        model = self.model

        def risk(theta, k, z):
            return model.over_posterior(theta, z, lambda w: model.risk(k, w))

        return self.of_hypothesis(
            lambda t: model.over_tasks(model.p.test, lambda k, z: risk(t, k, z)), w
        )


class TwoLevels:
    def __init__(self, table, model):
        self.meta = meta = Meta(table, model)
        self.n, self.m, self.train, self.test = meta.m, table.column(model.m), meta.train, meta.test
        self.new_task, self.meta_risk, self.training = meta.new_task, meta.meta_risk, self

    theta = property(lambda self: self.meta.W)
    Z = property(lambda self: self.meta.S)
    W = property(lambda self: Row(self[i].W for i in range(self.meta.size)))

    def __getitem__(self, i):
        """Of `training`."""
        return self.meta.task(Row(range(self.meta.size))[i])


def set_up(problem, limit=10**6):
    """A claim's `q`, the operators of the notation, and their table."""
    table, model = Table(limit), Model(problem)
    q = Base(table, model, 0, target=1) if problem.kind == "learning" else TwoLevels(table, model)
    for name, value in (getattr(problem, "parameters", None) or {}).items():
        setattr(q, name, table.column(value))
    operators = Operators(table)
    names = {name: getattr(operators, name) for name in dir(operators) if name[0] != "_"}
    return SimpleNamespace(q=q, operators=names, table=table)
