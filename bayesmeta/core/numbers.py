"""Numbers as a user writes them, read exactly: 0.1 is 1/10."""

import math
import re
from decimal import Decimal
from fractions import Fraction
from functools import lru_cache

import numpy as np

from bayesmeta.core.errors import InputError

MAX_EXPONENT = 400
MAX_DIGITS = 2000
MAX_SIZE = 10**100  # a product of three such numbers is still a float

_DECIMAL = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d{1,9})?|[+-]?(inf|infinity|nan)", re.I)
_RATIO = re.compile(r"([+-]?\d+) */ *(\d+)")


def exact(value: object) -> Fraction | float:
    """The fraction that `value` means. The only floats returned are the two infinities."""
    if isinstance(value, Fraction):
        number = value
    elif isinstance(value, int | np.integer) and not isinstance(value, bool):
        number = Fraction(int(value))
    elif isinstance(value, str | float | Decimal | np.floating):
        number = _parse(str(value).strip())  # a float's text is its shortest decimal
    else:
        raise InputError(f"expected a number, got {describe(value)}")
    if isinstance(number, Fraction) and abs(number.numerator) > MAX_SIZE * number.denominator:
        raise InputError("the number is too large; the limit is 1e100")
    return number


@lru_cache(maxsize=4096)
def _parse(text: str) -> Fraction | float:
    if len(text) > MAX_DIGITS:
        raise InputError(f"the number has more than {MAX_DIGITS} digits")
    if ratio := _RATIO.fullmatch(text):
        if int(ratio[2]) == 0:
            raise InputError(f'"{text}" divides by zero')
        return Fraction(int(ratio[1]), int(ratio[2]))
    if not _DECIMAL.fullmatch(text):
        raise InputError(f'expected a number such as 0.25 or "1/3", got {describe(text)}')
    decimal = Decimal(text)
    if decimal.is_nan():
        raise InputError("NaN is not a number")
    if decimal.is_infinite():
        return float(decimal)
    if abs(decimal.adjusted()) > MAX_EXPONENT:
        raise InputError(f"the exponent of {text} is beyond ±{MAX_EXPONENT}")
    return Fraction(decimal)


def written(number: Fraction | float) -> str:
    """The shortest exact text of a number: `3`, `0.25`, `1/3` or `inf`."""
    if not isinstance(number, Fraction) or number.denominator == 1:
        return str(number)
    places = next((p for p in range(1, 25) if 10**p % number.denominator == 0), None)
    if places is None:
        return str(number)
    decimal = format(Decimal(f"{number * 10**places}e-{places}"), "f")
    return decimal if len(decimal) <= len(str(number)) + 2 else str(number)


def describe(value: object) -> str:
    """A wrong value, in a few words."""
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, str):
        return f'the text "{value[:40]}"'
    if isinstance(value, list | tuple):
        return f"a list of {len(value)}"
    if isinstance(value, Fraction):
        return f"{float(value):.10g}"
    return "a table" if isinstance(value, dict) else str(value)[:40]


def magnitude(count: int) -> str:
    """A cost, which may be far past the range of floats, as `1,200` or `3.1e+45`."""
    if count < 10**7:
        return f"{count:,}"
    exponent = math.log10(count)
    return f"{10 ** (exponent % 1):.1f}e+{int(exponent)}"


def outwards(low: Fraction, high: Fraction) -> tuple[float, float]:
    """The nearest floats that enclose two fractions."""
    below, above = float(low), float(high)
    return (
        below if below <= low else math.nextafter(below, -math.inf),
        above if above >= high else math.nextafter(above, math.inf),
    )
