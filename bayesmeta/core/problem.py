"""A validated problem, and its text as a file."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from fractions import Fraction
from pathlib import Path
from typing import Any, Protocol

from bayesmeta.core.display import Displayed
from bayesmeta.core.errors import InputError, blaming
from bayesmeta.core.files import is_problem_file, require_replaceable, write_atomically
from bayesmeta.core.functions import KeptFunction, tabulated
from bayesmeta.core.keys import Keys, Section
from bayesmeta.core.numbers import written
from bayesmeta.core.version import FORMAT


class Reader(Protocol):
    """As much of its kind as a problem needs."""

    @property
    def name(self) -> str: ...
    @property
    def read(self) -> Callable[[Keys], None]: ...
    @property
    def model(self) -> Callable[[Problem], Callable[[], object]] | None: ...


@dataclass(frozen=True, repr=False)
class Problem(Displayed):
    """A validated problem, made by `load`.

    Its keys are attributes (`p.test`, `p.base.beta`), its numbers fractions and its tables
    tuples. An optional key that is absent and has no default is None.

    Example:
        >>> import bayesmeta as bm
        >>> problem = bm.load({
        ...     "kind": "supervised", "n": 1, "m": 2, "tasks": [[0.9, 0.1]], "train": [1],
        ...     "loss": [[0, 1], [1, 0]], "base": {"prior": [[0.5, 0.5]], "beta": 4},
        ... })
        >>> problem.tasks[0]
        (Fraction(9, 10), Fraction(1, 10))
        >>> problem.replace({"base.beta": "1/2"}).base.beta
        Fraction(1, 2)
    """

    _values: Section
    _given: Mapping[str, Any] = field(compare=False)
    _kind: Reader = field(compare=False)
    _source: Path | None = field(compare=False)
    _functions: Mapping[str, KeptFunction] = field(compare=False, default_factory=dict)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return getattr(self._values, name)

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *self._values]

    def replace(self, changes: Mapping[str, Any]) -> Problem:
        """A problem with some keys changed.

        Args:
            changes: Dotted keys and their values, as in `{"base.beta": 2}`. None removes a key.
                A learner that was given as a function is tabulated again.
        """
        edited = {".".join(_steps(key)[:2]) for key in changes if len(_steps(key)) > 2}
        kept = {key: function for key, function in functions_of(self).items() if key not in edited}
        return read(self._kind, changed(changed(self._given, kept), changes), self._source)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a TOML file that loads as an equal problem.

        Args:
            path: Where to write it. A file that is there is replaced only if it is a problem.
        """
        require_replaceable(Path(path), is_problem_file)
        write_atomically(path, toml(self))

    @property
    def model(self) -> Callable[[], object]:
        """The problem as a NumPyro program, with sites `task`, `data`, `theta` and `w`, or with one
        for each variable of a joint law."""
        if self._kind.model is None:
            raise InputError(f"a problem of kind '{self.kind}' has no NumPyro model")
        return self._kind.model(self)


def read(kind: Reader, raw: Mapping[str, Any], source: Path | None = None) -> Problem:
    """Validate the keys of a problem of a known kind."""
    keys = Keys({**raw, "format": None}, source.parent.resolve() if source else Path.cwd())
    with blaming(source):
        if raw.get("format", FORMAT) != FORMAT:
            raise keys.error("format", f"this release reads format {FORMAT}, not {raw['format']}")
        keys.put("format", FORMAT)
        keys.choice("kind", [kind.name])
        keys.put("parameters", None)
        kind.read(keys)
        _read_parameters(keys)
    written = keys.given()
    if "parameters" in written:  # a file has them last
        written["parameters"] = written.pop("parameters")
    return Problem(keys.values(), written, kind, source, tabulated(raw, written))


def _read_parameters(keys: Keys) -> None:
    """`[parameters]` pins those of claims, in a problem of any kind."""
    if (parameters := keys.section("parameters", None)) is not None:
        for name in keys.raw("parameters"):
            if not (isinstance(name, str) and name.isascii() and name.isidentifier()):
                raise keys.error("parameters", f"{name!r} is not a name such as delta")
            if name in parameters:
                parameters.number(name)


def functions_of(problem: Problem) -> Mapping[str, KeptFunction]:
    """The learners that the user gave as functions, by their dotted keys."""
    return vars(problem).get("_functions", {})


def replaces_a_function(problem: Problem, changes: Mapping[str, Any]) -> bool:
    """Whether the changes would put something else in the place of a user's own learner."""
    return any(key.startswith(tuple(changes)) for key in functions_of(problem))


def pinned_parameters(problem: Problem) -> Mapping[str, Fraction]:
    return problem._values.get("parameters") or {}


def reader_of(problem: Problem) -> Reader:
    return problem._kind


def source_of(problem: Problem) -> Path | None:
    return problem._source


def given(problem: Problem) -> Mapping[str, Any]:
    """The keys that the user wrote, as nested dicts and tuples."""
    return problem._given


def values_of(problem: Problem) -> Section:
    """Every key, with defaults filled in."""
    return problem._values


def numbers_in(problem: Problem) -> Iterator[Fraction | int | float]:
    """Every number that the user wrote."""

    def within(value: object) -> Iterator[Fraction | int | float]:
        if isinstance(value, Mapping | tuple):
            for entry in value.values() if isinstance(value, Mapping) else value:
                yield from within(entry)
        elif isinstance(value, int | Fraction | float):
            yield value

    return within(problem._given)


def count_numbers(problem: Problem) -> int:
    return sum(1 for _ in numbers_in(problem))


def lookup(problem: Problem, key: str) -> Any:
    """The value of a dotted key, such as `base.prior` or `mdp.0.reward`."""
    value: Any = problem._values
    for step in _steps(key):
        value = value[int(step)] if isinstance(value, tuple) else value[step]
    return value


def changed(keys: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    """A copy of nested keys, with each dotted key of `changes` set."""

    def put(inside: object, steps: list[str], value: object, key: str) -> object:
        if not steps:
            return value
        step, *rest = steps
        if inside is None or isinstance(inside, Mapping):
            inside = inside or {}
            return {**inside, step: put(inside.get(step), rest, value, key)}
        if isinstance(inside, list | tuple) and step.isdecimal() and int(step) < len(inside):
            i = int(step)
            return (*inside[:i], put(inside[i], rest, value, key), *inside[i + 1 :])
        raise InputError(f"{key}: the problem has no entry '{step}' there")

    result: Any = dict(keys)
    for key, value in changes.items():
        result = put(result, _steps(key), value, key)
    return result


def _steps(key: str) -> list[str]:
    return re.sub(r"\[(\d+)\]", r".\1", key).split(".")


def text_of(problem: Problem) -> str:
    """The problem as its file would read, with any program shown by its name."""

    def named(value: object) -> object:
        if isinstance(value, Mapping):
            return {key: named(entry) for key, entry in value.items()}
        if isinstance(value, tuple):
            return tuple(map(named, value))
        plain = isinstance(value, int | float | Fraction | str)
        name = getattr(value, "__name__", type(value).__name__)
        return value if plain else f"<{name.strip('<>')}>"

    return _document({key: named(value) for key, value in problem._given.items()})


def toml(problem: Problem) -> str:
    """The text of the problem's file."""
    return _document({"format": FORMAT, **problem._given})


def _document(keys: Mapping[str, Any]) -> str:
    lines, tables = [], []
    for name, value in keys.items():
        if isinstance(value, Mapping):
            nested = value and all(isinstance(entry, Mapping) for entry in value.values())
            parts = {f"{name}.{_key(k)}": x for k, x in value.items()} if nested else {name: value}
            for heading, part in parts.items():
                tables += ["", f"[{heading}]", *(_line(key, entry) for key, entry in part.items())]
        elif isinstance(value, tuple) and isinstance(value[0], Mapping):
            for block in value:
                tables += ["", f"[[{name}]]", *(_line(key, entry) for key, entry in block.items())]
        else:
            lines.append(_line(name, value))
    return "\n".join([*lines, *tables, ""])


def _key(name: str) -> str:
    return name if re.fullmatch(r"[A-Za-z0-9_-]+", name) else _text(name)


def _line(name: str, value: Any) -> str:
    with blaming(name):
        line = f"{_key(name)} = {_text(value)}"
    if len(line) <= 100 or not isinstance(value, tuple):
        return line
    return "\n".join([f"{_key(name)} = [", *(f"  {_text(entry)}," for entry in value), "]"])


def _text(value: Any) -> str:
    if isinstance(value, bool | str):
        return json.dumps(value, ensure_ascii=False)
    if isinstance(value, int | float | Fraction):
        text = written(value)
        return f'"{text}"' if "/" in text or len(text) > 18 else text
    if isinstance(value, tuple):
        return f"[{', '.join(map(_text, value))}]"
    if isinstance(value, Mapping):
        return f"{{ {', '.join(f'{key} = {_text(entry)}' for key, entry in value.items())} }}"
    raise InputError("a TOML file cannot hold code; keep this problem in a .py file")
