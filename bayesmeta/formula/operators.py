"""The operators on random variables: what each means, and how it is written.

The engine knows a few primitives: `expect`, `sup`, `law`, `surprisal` (minus the logarithm of the
probability of a variable's own value), divergences, draws and loops. The rest are defined here.
"""

import inspect
import math
from collections.abc import Callable

from bayesmeta.core.errors import InputError
from bayesmeta.formula.readings.printed import plain
from bayesmeta.formula.scopes import new_variable, open_index
from bayesmeta.formula.sorts import (
    LawOf,
    LawTerm,
    RowTerm,
    as_event,
    distribution,
    group,
    make,
    named,
    sort_of,
    variable,
)
from bayesmeta.formula.tree import Legend, Primitive, Term, term

NOTHING = group([])
LEGENDS = {
    name: Legend(symbol, name, meaning)
    for name, symbol, meaning in (
        ("sup", r"\mathrm{ess\,sup}", "the largest value that has positive probability"),
        ("law", r"P_{X \,|\, Y}", "the law of X, given Y if that is written"),
        ("draw", "V", "a new variable, independent of all else given its law"),
        ("coin", r"\mathrm{Bernoulli}(x)", "the law of a bit that is 1 with probability x"),
        ("H", r"H(X \,|\, Z)", "entropy, averaged over any Z"),
        ("I", r"I(X; Y \,|\, Z)", "mutual information, averaged over any Z"),
        ("H(..., at=Z)", "H^{Z}(X)", "entropy at each value of Z: a function of Z"),
        ("I(..., at=Z)", "I^{Z}(X; Y)", "mutual information at each value of Z: a function of Z"),
        ("density", r"\imath(X; Y)", "the information density, whose mean is I(X; Y)"),
        ("KL", r"D(P \,\|\, Q)", "the Kullback-Leibler divergence"),
        ("TV", r"\mathrm{TV}(P, Q)", "total variation: half the L1 distance"),
        ("renyi", r"D_{\alpha}(P \,\|\, Q)", "the Rényi divergence of order α"),
        ("leakage", r"\mathcal{L}(X \rightarrow Y)", "the maximal leakage from X to Y"),
        ("sibson", r"I_{\alpha}(X; Y)", "Sibson's information of order α, from X to Y"),
        ("kl", r"\mathrm{kl}(a \,\|\, b)", "the divergence of two coins with those biases"),
        ("kl_inverse", r"\mathrm{kl}^{-1}(a, c)", "the largest b with kl(a ‖ b) ≤ c"),
    )
}


def _listed(x: Term) -> Term:
    """A tuple as it is written among an operator's arguments: without its brackets."""
    return Term("listing", x.args) if x.op == "group" and x.args else x


def _is_nothing(x: Term) -> bool:
    return x.op == "group" and not x.args


def _conditioned(meaning: Term, name: str, symbol: str, x: Term, at: Term) -> Term:
    legend = LEGENDS.get(name)
    if _is_nothing(at):
        return named(meaning, f"{name}(%s)", rf"{symbol}\left[%s\right]", x, legend=legend)
    latex = rf"{symbol}\left[%s \,|\, %s\right]"
    return named(meaning, f"{name}(%s | %s)", latex, x, _listed(at), legend=legend)


def E(x: object, at: object = ()) -> Term:
    """The mean of `x`. With `at`, its conditional mean, which is a function of those variables.

    Example:
        >>> risk_of_the_posterior = lambda q: E(q.risk(q.W), at=q.S)
        >>> show(lambda q: E(abs(risk_of_the_posterior(q) - 0.3)))
        0.12
    """
    x, at = term(x), variable(at, "at")
    return _conditioned(Term("expect", (x, at)), "E", r"\mathrm{E}", x, at)


def Pr(event: object, at: object = ()) -> Term:
    """The probability of an `event`: a comparison, or several that `&`, `|` and `~` combine.
    With `at` it is conditional, and a function of those variables.

    Example:
        >>> show(lambda q: Pr((q.S[0] == 1) & (q.S[1] == 1)))
        0.09
    """
    x, at = as_event(event, "Pr"), variable(at, "at")
    return _conditioned(Term("expect", (x, at)), "Pr", r"\mathrm{Pr}", x, at)


def Var(x: object, at: object = ()) -> Term:
    """The variance of `x`. With `at` it is conditional, and a function of those variables.

    Example:
        >>> show(lambda q: Var(q.S[0]))
        0.21
    """
    x, at = term(x), variable(at, "at")
    return _conditioned(E((x - E(x, at)) ** 2, at), "Var", r"\mathrm{Var}", x, at)


def sup(x: object, at: object = ()) -> Term:
    """The largest value of `x` that has positive probability, given the variables `at`.

    Example:
        >>> show(lambda q: sup(q.gen))
        0.7
    """
    x, at = term(x), variable(at, "at")
    return _conditioned(Term("sup", (x, at)), "sup", r"\mathrm{ess\,sup}", x, at)


def law(x: object, at: object = ()) -> Term:
    """The law of `x`, given the variables `at`. `p[x]` is the probability that a law p gives to x.

    Example:
        >>> show(lambda q: law(q.S[0] + q.S[1])[1])
        0.42
    """
    x, at = variable(x, "law"), variable(at, "at")
    meaning = make("law", (x, at), sort=LawOf(sort_of(x)))
    if _is_nothing(at):
        return named(meaning, "law(%s)", "P_{%s}", _listed(x), legend=LEGENDS["law"])
    shown = _listed(x), _listed(at)
    return named(meaning, "law(%s | %s)", r"P_{%s \,|\, %s}", *shown, legend=LEGENDS["law"])


def draw(p: object) -> Term:
    """A new variable with the law `p`, independent of all else given p. Each call makes another.

    Example:
        >>> show(lambda q: Pr(draw(q.data) == draw(q.data)))
        0.58
    """
    p = distribution(p, "draw")
    drawn, tag = new_draw(p, "V")
    name = named(drawn, "V%s", "V^{(%s)}", tag, legend=LEGENDS["draw"])
    return named(drawn, "%s", "%s", Term("drawing", (name, name, p)))


def coin(x: object) -> Term:
    """A new bit that is 1 with the probability `x`, which lies in [0, 1]. Each call makes another.

    It has the mean of x, so it turns a bounded loss into a 0-1 loss with the same risks.

    Example:
        >>> show(lambda q: H(coin(q.S[0] / 2)))  # a bit with the bias 0.15
        0.4227
    """
    bias, latex = term(x), r"\mathrm{Bernoulli}\left(%s\right)"
    meaning = make("coin", (bias,), sort=LawOf(None))
    return draw(named(meaning, "Bernoulli(%s)", latex, bias, legend=LEGENDS["coin"]))


def new_draw(p: LawTerm, letter: str) -> tuple[Term, Term]:
    """The variable, and what tells it from the others in print: its number and its indices."""
    serial, indices = new_variable()
    free = frozenset().union(*(index.facts.free for index in indices))
    own = Primitive(str(serial), frozenset({f"{letter}{serial}"}), free)
    places = "_%s" * len(indices), ", %s" * len(indices)
    tag = named(NOTHING, f"{serial}{places[0]}", f"{serial}{places[1]}", *indices)
    return make("draw", (p,), own, p.sort.outcome), tag


def _surprisal(*variables: Term) -> Term:
    return Term("surprisal", (group(variables),))


def _not_negative(x: Term) -> Term:
    return Term("not_negative", (x,))


def _informational(meaning: Term, name: str, about: list[Term], given: Term, at: Term) -> Term:
    """Written as I^z(x; y | u): what stays random is a superscript."""
    inside, shown = "; ".join(["%s"] * len(about)), list(map(_listed, about))
    letter, symbol = ("i", r"\imath") if name == "density" else (name, name)
    plain_text, latex, legend = f"{letter}(%s)", rf"{symbol}\left(%s\right)", LEGENDS[name]
    if not _is_nothing(given):
        inside, shown = f"{inside} | %s", [*shown, _listed(given)]
    if not _is_nothing(at):
        plain_text, latex = f"{letter}[at %%s](%s)", rf"{symbol}^{{%%s}}\left(%s\right)"
        shown, legend = [_listed(at), *shown], LEGENDS[f"{name}(..., at=Z)"]
    latex %= inside.replace("|", r"\,|\,")
    return named(meaning, plain_text % inside, latex, *shown, legend=legend)


def H(x: object, *more: object, given: object = (), at: object = ()) -> Term:
    """The entropy of `x`, in nats. `given` is averaged over, and `at` stays random.

    A joint entropy is `H([x, y])`. Any `more` arguments are refused, since they could mean either.

    Example:
        >>> show(lambda q: H(q.U))  # two fair bits
        1.3863
    """
    if more:
        raise InputError("H(x, y) could mean two things; write H([x, y]) or H(x, given=y)")
    x, given, at = variable(x, "H"), variable(given, "given"), variable(at, "at")
    meaning = _not_negative(E(_surprisal(x, given, at) - _surprisal(given, at), at))
    return _informational(meaning, "H", [x], given, at)


def _density(x: Term, y: Term, *known: Term) -> Term:
    apart = _surprisal(x, *known) + _surprisal(y, *known)
    return apart - (_surprisal(x, y, *known) + _surprisal(*known))


def I(x: object, y: object, given: object = (), at: object = ()) -> Term:  # noqa: E743
    """The mutual information of `x` and `y`, in nats.

    `given` is averaged over, and `at` stays random: `E(I(x, y, at=z))` is `I(x, y, given=z)`.

    Example:
        >>> show(lambda q: I(q.W, q.S))
        0.3197
    """
    x, y = variable(x, "I"), variable(y, "I")
    given, at = variable(given, "given"), variable(at, "at")
    meaning = _not_negative(E(_density(x, y, given, at), at))
    return _informational(meaning, "I", [x, y], given, at)


def density(x: object, y: object, given: object = ()) -> Term:
    """The information density of `x` and `y`: a variable whose mean is `I(x, y, given)`.
    `given` is as there.

    Example:
        >>> show(lambda q: E(density(q.W, q.S)))
        0.3197
    """
    x, y, given = variable(x, "density"), variable(y, "density"), variable(given, "given")
    return _informational(_density(x, y, given, NOTHING), "density", [x, y], given, NOTHING)


def KL(p: object, r: object) -> Term:
    """The Kullback-Leibler divergence of the law `p` from the law `r`. Outcomes match by value.

    Example:
        >>> show(lambda q: E(KL(q.posterior, law(q.W))))
        0.3197
    """
    laws = distribution(p, "KL"), distribution(r, "KL")
    latex = r"D\left(%s \,\|\, %s\right)"
    return named(Term("KL", laws), "KL(%s ‖ %s)", latex, *laws, legend=LEGENDS["KL"])


def TV(p: object, r: object) -> Term:
    """The total variation between the laws `p` and `r`: half their L1 distance.

    Example:
        >>> show(lambda q: TV(q.data, law(q.U[0])))
        0.2
    """
    laws = distribution(p, "TV"), distribution(r, "TV")
    latex = r"\mathrm{TV}\left(%s, %s\right)"
    return named(Term("TV", laws), "TV(%s, %s)", latex, *laws, legend=LEGENDS["TV"])


def _of_order(alpha: Term, general: Term, at_one: Term, at_infinity: Term) -> Term:
    """The orders 1 and ∞ are limits."""
    if alpha.facts.random or (alpha.op in ("number", "literal") and alpha.value <= 0):
        raise InputError(f"the order {plain(alpha)} must be a positive number that is not random")
    if alpha.op in ("number", "literal"):
        return {1: at_one, math.inf: at_infinity}.get(alpha.value, general)
    general = where(alpha > 0, general, Term("sqrt", (term(-1),)))  # which has no value
    return where(alpha == 1, at_one, where(alpha == math.inf, at_infinity, general))


def renyi(p: object, r: object, alpha: object) -> Term:
    """The Rényi divergence of the law `p` from the law `r`, of the order `alpha`.

    Example:
        >>> show(lambda q: renyi(q.data, law(q.U[0]), 2))  # log 1.16
        0.1484
    """
    laws, order = (distribution(p, "renyi"), distribution(r, "renyi")), term(alpha)
    general, largest = Term("renyi", (*laws, order)), Term("largest_log_ratio", laws)
    meaning = _of_order(order, general, KL(*laws), largest)
    latex = r"D_{%s}\left(%s \,\|\, %s\right)"
    return named(meaning, "renyi[%s](%s ‖ %s)", latex, order, *laws, legend=LEGENDS["renyi"])


def _exp(x: Term) -> Term:
    return Term("exp", (x,))


def _log(x: Term) -> Term:
    return Term("log", (x,))


def leakage(x: object, y: object) -> Term:
    """The maximal leakage from `x` to `y`.

    Example:
        >>> show(lambda q: leakage(q.S, q.W))  # one bit
        0.6931
    """
    x, y = variable(x, "leakage"), variable(y, "leakage")
    meaning = _not_negative(_log(E(sup(_exp(density(x, y)), y))))
    latex = r"\mathcal{L}\left(%s \rightarrow %s\right)"
    shown = _listed(x), _listed(y)
    return named(meaning, "leakage(%s → %s)", latex, *shown, legend=LEGENDS["leakage"])


def sibson(x: object, y: object, alpha: object) -> Term:
    """Sibson's information from `x` to `y`, of the order `alpha`.

    Example:
        >>> show(lambda q: sibson(q.S, q.W, np.inf) - leakage(q.S, q.W))
        0.0
    """
    x, y, order = variable(x, "sibson"), variable(y, "sibson"), term(alpha)
    moment = E(_exp((order - 1) * density(x, y)), y)
    general = _not_negative(order / (order - 1) * _log(E(moment ** (1 / order))))
    meaning = _of_order(order, general, I(x, y), leakage(x, y))
    latex = r"I_{%s}\left(%s; %s\right)"
    shown = order, _listed(x), _listed(y)
    return named(meaning, "sibson[%s](%s; %s)", latex, *shown, legend=LEGENDS["sibson"])


def kl(a: object, b: object) -> Term:
    """The divergence of a coin with the bias `a` from one with the bias `b`.

    Example:
        >>> show(lambda q: kl(1, E(q.U[0])))
        0.6931
    """
    if isinstance(a, LawTerm) or isinstance(b, LawTerm):
        raise InputError("kl takes the biases of two coins; for two laws, write KL")
    coins = term(a), term(b)
    latex = r"\mathrm{kl}\left(%s \,\|\, %s\right)"
    return named(Term("kl", coins), "kl(%s ‖ %s)", latex, *coins, legend=LEGENDS["kl"])


def kl_inverse(a: object, c: object) -> Term:
    """The largest b for which `kl(a, b)` is at most `c`. `a` is the bias of a coin.

    Example:
        >>> show(lambda q: kl_inverse(0, q.m))  # 1 − exp(−2)
        0.8647
    """
    return Term("kl_inverse", (term(a), term(c)))


def where(event: object, a: object, b: object) -> Term:
    """`a` on the outcomes where the `event` occurs, and `b` on the others.

    Example:
        >>> show(lambda q: E(where(q.S[0] == 1, 10, 0)))
        3.0
    """
    args = as_event(event, "where"), term(a), term(b)
    latex = r"\left(\mathrm{if}\ %s\ \mathrm{then}\ %s\ \mathrm{else}\ %s\right)"
    return named(Term("where", args), "where(%s, %s, %s)", latex, *args)


def _loop(name: str, f: Callable[[Term], object], count: object) -> Term:
    if isinstance(f, Term) or not callable(f):
        raise InputError(f"{name} takes a function and a count, as in {name}(lambda j: ..., q.m)")
    if isinstance(count, RowTerm) or term(count).facts.random:
        shown = plain(variable(count, name))
        raise InputError(f"the count of {name} must be a number such as q.m, not {shown}")
    letter = next(iter(inspect.signature(f).parameters), "j")
    with open_index(letter if letter.isascii() and letter.strip("_") else "j") as index:
        return Term("loop", (index, term(count), term(f(index))), name)


def mean(f: Callable[[Term], object], count: object) -> Term:
    """The mean of the function `f` over 0, 1, …, `count` − 1.

    Whatever makes a new variable inside f makes an independent one for each index.

    Example:
        >>> show(lambda q: mean(lambda j: I(q.W, q.S[j]), q.m))
        0.1207
    """
    return _loop("mean", f, count)


def total(f: Callable[[Term], object], count: object) -> Term:
    """The sum of the function `f` over 0, 1, …, `count` − 1.

    Example:
        >>> show(lambda q: total(lambda w: q.prior[w], q.hypotheses))
        1.0
    """
    return _loop("total", f, count)


def least(f: Callable[[Term], object], count: object) -> Term:
    """The least value of the function `f` over 0, 1, …, `count` − 1.

    Example:
        >>> show(lambda q: least(lambda w: q.risk(w), q.hypotheses))
        0.3
    """
    return _loop("least", f, count)


def greatest(f: Callable[[Term], object], count: object) -> Term:
    """The greatest value of the function `f` over 0, 1, …, `count` − 1.

    Example:
        >>> show(lambda q: greatest(lambda w: q.risk(w), q.hypotheses))
        0.7
    """
    return _loop("greatest", f, count)
