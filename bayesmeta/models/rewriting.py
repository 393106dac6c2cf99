"""What the handlers that rewrite a model share."""

from collections.abc import Iterator
from contextlib import contextmanager

from numpyro.primitives import _PYRO_STACK, Messenger


@contextmanager
def outside(handler: Messenger | None) -> Iterator[None]:
    """Without a handler and all those within it, or with None without any.

    The user's plates and scopes have had their say on a site, and must not act again on the sites
    that stand for it.
    """
    depth = 0 if handler is None else _PYRO_STACK.index(handler)
    inner, _PYRO_STACK[depth:] = _PYRO_STACK[depth:], []
    try:
        yield
    finally:
        _PYRO_STACK.extend(inner)


def hide(message: dict, value: object) -> None:
    """Give the model this value, and let no outer handler know of the site."""
    message["value"], message["stop"] = value, True
