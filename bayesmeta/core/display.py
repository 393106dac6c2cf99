"""How a result shows itself at the prompt and in a notebook.

The results are defined in low layers, and what draws them in the highest. So they ask the two
functions here, and `report/display.py` registers how each type is shown.
"""

import sys
from collections.abc import Mapping
from functools import cache, singledispatch
from typing import NamedTuple, Protocol, TypeVar

Entry = TypeVar("Entry")


@singledispatch
def as_text(result: object) -> str:
    raise NotImplementedError(type(result))


@singledispatch
def as_html(result: object) -> str | None:
    """None leaves a notebook to show the text."""
    raise NotImplementedError(type(result))


class Stated(NamedTuple):
    """What a result is about. It holds no claim, since a claim's functions cannot be pickled."""

    name: str  # of the claim, or of one of its lines
    plain: str
    latex: str
    is_identity: bool = False


class PrettyPrinter(Protocol):
    def text(self, text: str, /) -> None: ...


class Displayed:
    """A dataclass that derives from this must be made with `repr=False`."""

    def __repr__(self) -> str:
        return as_text(self)

    def _repr_html_(self) -> str | None:
        return as_html(self)

    def _repr_pretty_(self, printer: PrettyPrinter, cycle: bool) -> None:
        """Without this, IPython and Hypothesis would spell out every private field."""
        printer.text(repr(self))


class Listing(Displayed, dict[str, Entry]):
    """A dict of results that shows itself as a table."""

    _kind: str | None = None  # of the problem, if its keys are quantities
    _skipped: Mapping[str, str] | None = None  # why each quantity that it lacks was left out


def listing(
    entries: Mapping[str, Entry], kind: str | None = None, skipped: Mapping[str, str] | None = None
) -> dict[str, Entry]:
    if "jax" in sys.modules:
        _register_as_pytree()
    made = Listing(entries)
    made._kind, made._skipped = kind, skipped
    return made


@cache
def _register_as_pytree() -> None:
    """JAX takes a subclass of dict for a leaf, so `jax.tree.map` would not look inside."""
    from jax.tree_util import register_pytree_node

    register_pytree_node(
        Listing,
        lambda made: ([made[key] for key in sorted(made)], tuple(sorted(made))),
        lambda keys, values: Listing(zip(keys, values, strict=True)),
    )
