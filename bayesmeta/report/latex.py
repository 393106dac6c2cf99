"""A check as a table for a paper. It needs `booktabs` and nothing else."""

import math
import re
import unicodedata
from collections.abc import Iterator, Mapping
from decimal import ROUND_CEILING, ROUND_FLOOR, Context, Decimal
from fractions import Fraction
from typing import Any

from bayesmeta.checking.verdicts import Check
from bayesmeta.core.figure import Figure
from bayesmeta.core.numbers import written
from bayesmeta.core.problem import Problem, given
from bayesmeta.core.version import VERSION
from bayesmeta.formula.tex import greek_name, resize_brackets
from bayesmeta.kinds.kind import kind_of
from bayesmeta.report import wording
from bayesmeta.report.glossary import values_of
from bayesmeta.theory.claim import Claim, lines_of, typeset

SHORT_TERM, SHORT_CLAIM = 25, 50  # characters of LaTeX that leave a mark, roughly
NUMBERS_A_BLOCK = 20  # the room that the rows of a block, such as an MDP, take in a table
_ESCAPES = {c: rf"\char{ord(c)}{{}}" for c in '\\{}$&#^_%~"<>|'} | {"-": "-{}"}
_SIGNS = {"≤": r"\leq", "≥": r"\geq", "≠": r"\neq", "≈": r"\approx", "∞": r"\infty", "∈": r"\in"}
_SIGNS |= {"−": "-", "·": r"\cdot", "×": r"\times", "→": r"\to", "√": r"\surd", "‖": r"\|"}
_SIGNS |= {"²": "{}^2", "ℓ": r"\ell", "±": r"\pm", "…": r"\ldots", "<": "<", ">": ">", "|": "|"}
_SIGNS |= {letter: "\\" + greek_name(letter) for letter in "αβγδεζηθικλμνξπρστυφχψω"}
_SIGNS |= {"Γ": r"\Gamma", "Δ": r"\Delta", "Θ": r"\Theta", "Σ": r"\Sigma", "Ω": r"\Omega"}
_SIGNS |= {"Λ": r"\Lambda", "∇": r"\nabla", "⊗": r"\otimes", "′": "{}'", "ⁿ": "{}^n"}
_MARKS = {c: "\\" + c for c in "$&#%_"} | {"–": "--{}", "—": "---{}", "’": "'", "‘": "`"}
_MARKS |= {"“": "``", "”": "''", "§": r"\S{}", "ß": r"\ss{}", "ø": r"\o{}", "ł": r"\l{}"}
_MARKS |= {c: f"{{{c}}}" for c in "[]*"} | {"-": "-{}"}  # no options, and no ligatures
_ACCENTS = {"\u0300": "`", "\u0301": "'", "\u0302": "^", "\u0303": "~", "\u0304": "="}
_ACCENTS |= {"\u0308": '"', "\u030a": "r", "\u030b": "H", "\u030c": "v", "\u0327": "c"}
_MATH_ACCENTS = {"\u0302": r"\hat", "\u0303": r"\tilde", "\u0304": r"\bar"}


def prose(text: str) -> str:
    """Any text, set as it is in one paragraph. What the fonts lack is spelled by code point."""

    def character(c: str) -> str:
        letter, *accents = unicodedata.normalize("NFD", c)
        if letter in _SIGNS and (accent := _MATH_ACCENTS.get("".join(accents))):
            return f"${accent}{{{_SIGNS[letter]}}}$"
        if c in _SIGNS or c in _MARKS:
            return f"${_SIGNS[c]}$" if c in _SIGNS else _MARKS[c]
        if letter.isascii() and letter.isalpha() and len(accents) == 1 and accents[0] in _ACCENTS:
            return rf"\{_ACCENTS[accents[0]]}{{{letter}}}"
        return c if c.isascii() and " " <= c <= "z" and c not in '\\^"`' else code(c)

    opened = re.sub(r"(?<!\S)'(?=\S)", "‘", " ".join(text.split()))
    characters = re.findall(".[\u0300-\u036f]*", opened)  # each with its accents
    return "".join(map(character, characters)).replace("$$", "${}$")


def code(text: str) -> str:
    """Any text, set as it is in typewriter type. Other scripts are spelled by code point."""
    spelled = text.encode("unicode_escape").decode().replace("\\\\", "\\")
    return rf"\texttt{{{''.join(_ESCAPES.get(c, c) for c in spelled)}}}"


def latex_tables(
    problem: Problem, claims: Mapping[str, Claim], checks: Mapping[str, Check], command: str
) -> str:
    """A table for each claim that has sides, and a comment for each that has none."""
    return "\n\\clearpage\n".join(
        table(problem, claims[id], check, command) for id, check in checks.items() if check.lhs
    ) + "".join(
        f"\n% {id!a} is {check.verdict}: {check.reason!a}"
        for id, check in checks.items()
        if not check.lhs
    )


def table(
    problem: Problem,
    claim: Claim,
    check: Check,
    command: str | None,
    most_numbers: float = math.inf,
    *,
    statements: bool = True,
) -> str:
    """A key with more than `most_numbers` is left to the problem's file."""

    def entry(value: object) -> str:
        count = _count(value)
        return _entry(value) if count <= most_numbers else f"{count:,} numbers, too many to list"

    vocabulary = kind_of(problem).quantities
    listed = _flatten(given(problem), most_numbers / NUMBERS_A_BLOCK)
    keys = [(code(key), entry(value)) for key, value in listed]
    used = [
        (
            f"${symbol}$",
            f"${_figure(figure)}$ {vocabulary[name].unit if name in vocabulary else ''}".rstrip(),
        )
        for symbol, name, figure in values_of(claim, check, problem.kind)
        if name not in given(problem)
    ]
    verdict = "holds" if check.verdict == "holds" else f"is {check.verdict}"
    basis = wording.basis(check).replace("%", r"\%")
    again = f"; repeat it with {code(command)}" if command else ""
    rows = [
        r"\begin{table}[htbp]",
        r"\centering",
        rf"\caption{{The claim {code(claim.id)} {verdict} on this problem ({basis})."
        rf" The two sides are rounded towards each other. Computed by bayesmeta {VERSION}"
        rf"{again}.}}",
        r"\begin{tabular}{@{}lp{0.55\linewidth}@{}}",
        r"\toprule",
        *(rf"{key} & {value} \\" for key, value in keys),
        r"\midrule",
        *(_value_row(symbol, value) for symbol, value in used),
        r"\midrule",
        *_claim_rows(claim, check, statements),
        r"\bottomrule",
        r"\end{tabular}",
        r"\end{table}",
    ]
    return "\n".join(rows)


def _wide_row(formula: str) -> str:
    """Across both columns, on as many lines as it needs."""
    broken = _breakable(formula)
    return rf"\multicolumn{{2}}{{@{{}}p{{0.9\linewidth}}@{{}}}}{{\raggedright {broken}}} \\"


def _breakable(formula: str) -> str:
    """TeX breaks no line between \\left and \\right, so a long pair gets a fixed size instead.
    A line may also end between two factors, or before a range."""
    sized = resize_brackets(formula, lambda x: _is_long(x, SHORT_TERM), r"\Bigl", r"\Bigr")
    return re.sub(r"\\quad|(?<=[)\]])\\,", r"\g<0>\\allowbreak ", sized)


def _is_long(formula: str, limit: int) -> bool:
    return len(re.sub(r"\\(left|right|math\w+)|[{}\\,_^ ]", "", formula)) > limit


def _value_row(symbol: str, value: str) -> str:
    if _is_long(symbol, SHORT_TERM):
        return _wide_row(symbol) + rf" & {value} \\"
    return rf"{symbol} & {value} \\"


def _claim_rows(claim: Claim, check: Check, statements: bool) -> Iterator[str]:
    for name, line in lines_of(claim).items():
        own = check.steps.get(name, check)
        statement = f"${typeset(claim, line) if name else claim.statement}$"
        if name:
            yield rf"Step & {code(name)} ({own.verdict}) \\"
            yield from [_wide_row(statement)] if statements else []
        elif statements and _is_long(statement, SHORT_CLAIM):
            yield r"Claim & \\ " + _wide_row(statement)
        elif statements:
            yield rf"Claim & {statement} \\"
        if own.lhs and own.rhs:
            which = "Larger and smaller" if line.op == "==" else "Left and right"
            yield rf"{which} side & ${_sides(own)}$ \\"
        if own.parameters:
            scope = own.reason if own.verdict == "holds" else None
            values = (f"{code(key)} = ${_fraction(x)}$" for key, x in own.parameters.items())
            yield rf"Taken at & {', '.join(values)} \\"
            yield from [rf"Checked & {code(scope)} \\"] if scope else []


def _fraction(value: Fraction) -> str:
    """As a decimal, if that is exact."""
    text = written(value)
    return text if "/" in text else _number(Decimal(text))


def _flatten(
    keys: Mapping[str, Any], most_blocks: float, prefix: str = ""
) -> Iterator[tuple[str, object]]:
    for name, value in keys.items():
        if isinstance(value, Mapping):
            yield from _flatten(value, most_blocks, f"{prefix}{name}.")
        elif isinstance(value, tuple) and value and isinstance(value[0], Mapping):
            if len(value) > most_blocks:
                yield prefix + name, f"{len(value):,} blocks, too many to list"
                continue
            for index, block in enumerate(value):
                yield from _flatten(block, most_blocks, f"{prefix}{name}[{index}].")
        else:
            yield prefix + name, value


def _count(value: object) -> int:
    return sum(map(_count, value)) if isinstance(value, tuple) else 1


def _entry(value: object) -> str:
    if isinstance(value, tuple):
        return f"[{', '.join(map(_entry, value))}]"
    if isinstance(value, bool | str):
        return code(str(value).lower() if isinstance(value, bool) else value)
    if isinstance(value, int | Fraction):
        return f"${value}$"
    return r"$\infty$" if isinstance(value, float) else "a program"


def _number(value: float | Decimal) -> str:
    return _typeset(f"{value:g}" if isinstance(value, Decimal) else wording.number(value))


def _typeset(number: str) -> str:
    if number.lower().lstrip("-").startswith("inf"):
        return r"-\infty" if number.startswith("-") else r"\infty"
    digits, _, exponent = number.partition("e")
    return rf"{digits} \times 10^{{{int(exponent)}}}" if exponent else digits


def _figure(figure: Figure) -> str:
    if wording.is_plain(figure):
        return _number(figure.value)
    return "[{}, {}]".format(*map(_typeset, wording.ends(figure, 6)))


def _sides(check: Check) -> str:
    """The printed inequality follows from the computed one, at the fewest digits that show it."""
    assert check.lhs is not None and check.rhs is not None
    violated = check.verdict == "violated"
    smaller, larger = (check.rhs, check.lhs) if violated else (check.lhs, check.rhs)
    for digits in range(6, 18):
        below = Context(digits, ROUND_CEILING).create_decimal(smaller.high)
        above = Context(digits, ROUND_FLOOR).create_decimal(larger.low)
        if check.verdict != "inconclusive" and below < above:
            pair = _number(below), _number(above)
            return "{1} > {0}".format(*pair) if violated else r"{} \leq {}".format(*pair)
    glue = r"\approx" if check.verdict == "holds" else r"\mbox{ against }"
    return f"{_figure(check.lhs)} {glue} {_figure(check.rhs)}"
