"""Numbers and verdicts in words, the same in the terminal and in the report."""

import math
from collections import Counter
from collections.abc import Iterable
from decimal import ROUND_CEILING, ROUND_FLOOR, Context
from fractions import Fraction

from bayesmeta.checking.conclusions import Verification
from bayesmeta.checking.verdicts import Check, subject_of
from bayesmeta.core.figure import Figure, is_sharp
from bayesmeta.core.numbers import written


def number(value: float | None, digits: int = 6) -> str:
    return "" if value is None or math.isnan(value) else f"{value:.{digits}g}"


def ends(figure: Figure, digits: int) -> list[str]:
    """Rounded outwards, to as many more digits as it takes to show the width between them."""
    digits = max(digits, digits_of_width(figure))
    ways = (figure.low, ROUND_FLOOR), (figure.high, ROUND_CEILING)
    # The last digits of a float are not worth a step outwards.
    rounded = (Context(digits, way).create_decimal(f"{end:.15g}") for end, way in ways)
    return [number(float(end), digits) for end in rounded]


def interval(figure: Figure, digits: int = 4) -> str:
    return "[{}, {}]".format(*ends(figure, digits))


def digits_of_width(figure: Figure) -> int:
    width, size = figure.high - figure.low, max(abs(figure.low), abs(figure.high))
    return min(2 + math.floor(math.log10(size / width)), 15) if 0 < width < math.inf else 0


def is_plain(figure: Figure) -> bool:
    """Whether its value may stand alone."""
    return is_sharp(figure, 1e-4)  # the root of a rounding allowance is 1e-6


def amount(figure: Figure | None, digits: int = 6) -> str:
    """A value; a sampled or a blurred one never goes without its interval."""
    if figure is None:
        return ""
    if is_plain(figure):
        return number(figure.value, digits)
    digits = max(digits - 2, 4, digits_of_width(figure))
    return f"{number(figure.value, digits)} {interval(figure, digits)}"


def sides(check: Check, digits: int = 6) -> str:
    """`0.5 > 0.370576`, with enough digits to tell the sides apart."""
    if check.lhs is None or check.rhs is None:
        return ""
    if check.verdict != "violated":
        sign = "against" if check.verdict != "holds" else "=" if is_identity(check) else "≤"
        return f"{amount(check.lhs, digits)} {sign} {amount(check.rhs, digits)}"
    left, right = apart(check, digits)
    return f"{left} > {right}{', beyond the digits shown' if left == right else ''}"


def is_identity(check: Check) -> bool:
    """Its `lhs` is then the larger side."""
    return bool((subject := subject_of(check)) and subject.is_identity)


def apart(check: Check, digits: int) -> tuple[str, str]:
    """The sides of a violation, with more digits if so many do not tell them apart."""
    pairs = [(amount(check.lhs, d), amount(check.rhs, d)) for d in range(digits, 18)]
    return next((pair for pair in pairs if pair[0] != pair[1]), pairs[-1])


def standing(result: Verification) -> str:
    """Its verdict, as a reader is shown it."""
    return "proved" if result.proof and result.verdict == "survived" else result.verdict


def tally(results: Iterable[Verification]) -> str:
    """`1 proved, 2 refuted`."""
    counts = Counter(map(standing, results))
    return ", ".join(f"{count} {verdict}" for verdict, count in sorted(counts.items()))


def sentence(clause: str) -> str:
    return f"{clause[0].upper()}{clause[1:]}."


def parameters(check: Check) -> str:
    """`delta = 0.05`."""

    def value(x: Fraction) -> str:
        return written(x) if len(written(x)) <= 12 else number(float(x), 9)

    return ", ".join(f"{name} = {value(x)}" for name, x in check.parameters.items())


def sides_at(check: Check) -> str:
    """`0.5 > 0.3 at delta = 0.3`."""
    return " at ".join(filter(None, [sides(check), parameters(check)]))


def basis(check: Check) -> str:
    """What a decided verdict rests on."""
    if check.certified:
        return "certified"
    risks = [1 - f.confidence for f in check.quantities.values() if f.confidence is not None]
    return f"sampled, at {percent(1 - sum(risks))}" if risks else "in floats"


def remarks(check: Check) -> str:
    """`certified; delta = 0.05; for every delta`."""
    decided = check.verdict in ("holds", "violated")
    notes = [decided and basis(check), check.vacuous and "vacuous", parameters(check), check.reason]
    if is_identity(check) and check.verdict in ("violated", "inconclusive"):
        notes.append("the larger side of the identity is first")
    return "; ".join(str(note) for note in notes if note)


def percent(confidence: float) -> str:
    """Rounded down, so that it never claims more."""
    places = max(1, math.ceil(-math.log10(1 - confidence) - 1e-9) - 1)
    return f"{math.floor(confidence * 10 ** (places + 2) + 1e-6) / 10**places:.10g}%"


def diagnostics(figure: Figure) -> str:
    """What is known of the chains behind a figure, and why an end is trivial."""
    found = figure.diagnostics or {}
    words = {
        "rhat": "R-hat {:.3f}",
        "ess": "effective size {:.0f}",
        "acceptance": "acceptance {:.2f}",
    }
    parts = [", ".join(text.format(found[key]) for key, text in words.items() if key in found)]
    return "; ".join(filter(None, [*parts, str(found.get("failure") or ""), figure.reason]))
