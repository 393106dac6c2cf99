"""Running an assumption on a problem."""

import inspect
from collections.abc import Callable, Mapping
from fractions import Fraction
from typing import Any, NoReturn

import numpy as np

from bayesmeta.core.errors import InputError, nearest
from bayesmeta.core.keys import Section
from bayesmeta.core.problem import Problem, text_of, values_of
from bayesmeta.formula.scopes import counting_variables
from bayesmeta.formula.tree import Relation, as_typed, symbol
from bayesmeta.theory.statements import Symbols, require_numbers

Assumption = Callable[..., object]


class _View:
    """A problem as an assumption sees it: its keys, and then its quantities as symbols."""

    def __init__(self, problem: Problem, keys: Section, quantities: Mapping[str, object]) -> None:
        self._problem, self._keys, self._quantities = problem, keys, quantities

    def __getattr__(self, name: str) -> Any:
        if name in self._keys:
            return _as_seen(self._keys[name])
        if hasattr(Problem, name):
            return getattr(self._problem, name)
        if name not in self._quantities:
            known = [*self._keys, *self._quantities]
            raise InputError(f"unknown key or quantity '{name}'; {nearest(name, known)}")
        return symbol(name)


def _as_meant(comparison: Callable[[Any, Any], bool]) -> Callable[[Any, Any], bool]:
    return lambda number, other: comparison(number, as_typed(other))


class _TypedNumber(Fraction):
    """It takes a float for the number that was typed, so that 1/10 is not below 0.1."""

    __eq__, __lt__ = _as_meant(Fraction.__eq__), _as_meant(Fraction.__lt__)  # pyright: ignore[reportAssignmentType]
    __le__, __gt__, __ge__ = map(_as_meant, (Fraction.__le__, Fraction.__gt__, Fraction.__ge__))  # pyright: ignore[reportAssignmentType]
    __hash__ = Fraction.__hash__


class _TypedRows(tuple[Any, ...]):
    """It equals a list, as a table is typed."""

    def __eq__(self, other: object) -> bool:
        return tuple.__eq__(self, tuple(other) if isinstance(other, list) else other)

    def __ne__(self, other: object) -> bool:
        return not self == other

    __hash__ = tuple.__hash__


def _as_seen(value: Any) -> Any:
    if isinstance(value, Section):
        return Section({name: _as_seen(entry) for name, entry in value.items()})
    if type(value) is tuple:
        return _TypedRows(map(_as_seen, value))
    return _TypedNumber(value) if isinstance(value, Fraction) else value


def problem_of(view: _View) -> Problem:
    return view._problem


def run_assumption(
    assumption: Assumption, problem: Problem, quantities: Mapping[str, object], q: Symbols
) -> bool | Relation:
    """Whether it is met, or the comparison of quantities that would say.

    One that fails by using a part which the problem lacks, such as `[meta]`, is not met.
    """
    keys, rest = values_of(problem), [q] if _takes_two(assumption) else []
    try:
        with counting_variables():
            met = assumption(_View(problem, keys, quantities), *rest)
    except InputError:
        raise
    except Exception as error:
        if _uses_absent_part(assumption, [_View(problem, _watch(keys), quantities), *rest], error):
            return False
        name = type(error).__name__
        raise InputError(f"{name}: {error}, on this problem:\n{text_of(problem)}") from error
    if met is not None and not isinstance(met, Relation | bool | np.bool_):
        raise InputError(
            "it must give True, False or one comparison, as in p.gap >= 0; "
            "give each condition an entry of its own"
        )
    if not isinstance(met, Relation):
        return bool(met)
    require_numbers(met, q)
    return met


class _SizesOnly:
    """A problem of which only some sizes are known. It remembers if anything else is asked for."""

    def __init__(self, sizes: Mapping[str, int]) -> None:
        vars(self).update(sizes, _asked=[])

    def __getattr__(self, name: str) -> NoReturn:
        self._asked.append(name)
        raise LookupError(name)


def excludes(assumption: Assumption, sizes: Mapping[str, int]) -> bool:
    """Whether no problem of these sizes meets it, as its answer shows if it reads nothing else."""
    stand_ins = [_SizesOnly(sizes), _SizesOnly({})][: 1 + _takes_two(assumption)]
    try:
        met = assumption(*stand_ins)
    except Exception:
        return False
    unmet = isinstance(met, bool | np.bool_) and not met
    return unmet and not any(vars(stand_in)["_asked"] for stand_in in stand_ins)


def _takes_two(assumption: Assumption) -> bool:
    """Whether it has two required parameters, for `p` and `q`."""
    if (code := getattr(assumption, "__code__", None)) is not None and code.co_argcount < 2:
        return False  # the usual case, without the cost of a signature
    parameters = inspect.signature(assumption).parameters.values()
    positional = (x for x in parameters if x.kind in (x.POSITIONAL_ONLY, x.POSITIONAL_OR_KEYWORD))
    return sum(x.default is x.empty for x in positional) == 2


def _uses_absent_part(assumption: Assumption, watched: list[object], error: Exception) -> bool:
    """Run it again with a stand-in for each absent part, and see if that stops it at that place."""
    try:
        assumption(*watched)
    except Exception as again:
        return isinstance(again, _AbsentPartUsed) and _first_stop(again) == _first_stop(error)
    return False


def _first_stop(error: BaseException) -> int | None:
    """The instruction of the assumption itself at which an error arose."""
    caller = error.__traceback__
    return caller.tb_next.tb_lasti if caller and caller.tb_next else None


class _AbsentPartUsed(Exception):
    pass


class _Absent:
    """Stands for None, and raises on each use that None would refuse."""

    def __bool__(self) -> bool:
        return False

    def __eq__(self, other: object) -> bool:
        return other is None or isinstance(other, _Absent)

    def __hash__(self) -> int:
        return hash(None)

    def _used(self, *_: object, **__: object) -> NoReturn:
        raise _AbsentPartUsed

    def __getattr__(self, name: str) -> NoReturn:
        raise AttributeError(name) if name.startswith("__") else _AbsentPartUsed

    __getitem__ = __iter__ = __len__ = __contains__ = __call__ = _used
    __lt__ = __le__ = __gt__ = __ge__ = __float__ = __int__ = __index__ = __round__ = _used
    __add__ = __sub__ = __mul__ = __truediv__ = __floordiv__ = __mod__ = __pow__ = _used
    __radd__ = __rsub__ = __rmul__ = __rtruediv__ = __rfloordiv__ = __rmod__ = __rpow__ = _used
    __neg__ = __abs__ = _used


class _WatchedRows(_TypedRows):
    def __getitem__(self, index: Any) -> Any:
        try:
            return super().__getitem__(index)
        except IndexError:
            raise _AbsentPartUsed from None


def _watch(keys: Section) -> Section:
    def watched(value: object) -> object:
        if isinstance(value, Section):
            return _watch(value)
        if isinstance(value, tuple):
            return _WatchedRows(map(watched, value))
        return _Absent() if value is None else _as_seen(value)

    return Section({name: watched(value) for name, value in keys.items()})
