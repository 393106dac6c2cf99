"""What the interpreters of terms must agree on, whether they prove, compute or simulate."""

from collections.abc import Hashable, Mapping

from bayesmeta.formula.tree import Term, Undefined

COMPARISONS = ("<", "<=", "==", "!=")
SIGNS = {"add": (1, 1), "subtract": (1, -1), "negative": (-1,)}  # of the terms of a sum
KEEP_WHOLE = frozenset({*SIGNS, "multiply", "absolute", "minimum", "maximum"})
EXTREMES = {"least": "minimum", "greatest": "maximum"}  # the loops that are no sums
TOO_DEEP = "it is nested too deeply; write long sums with `total`"


def identify(term: Term, bindings: Mapping[str, Hashable]) -> tuple[bytes, tuple[Hashable, ...]]:
    """Equal just for the same term, at the same values of its indices and parameters."""
    return term.facts.key, tuple(bindings.get(name) for name in sorted(term.facts.free))


def require_count(loop: Term, count: int) -> int:
    """Only a total may have no terms."""
    if count < (0 if loop.value == "total" else 1):
        raise Undefined(f"it takes the {loop.value} of {count} terms")
    return count


def entry_at(index: int, length: int) -> int:
    """The place in a row, from 0, of an index such as Python's -1."""
    if not -length <= index < length:
        raise _past_the_end(index, length)
    return index % length


def slice_end(index: int, length: int) -> int:
    """The same for an end of a slice, which may be the length itself."""
    if abs(index) > length:
        raise _past_the_end(index, length)
    return index + length if index < 0 else index


def _past_the_end(index: int, length: int) -> Undefined:
    return Undefined(f"the index {index} is past the end of a row of {length}")
