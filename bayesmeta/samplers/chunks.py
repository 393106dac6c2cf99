"""Many independent rows from one compiled function, in chunks that bound memory.

A row is a draw, a run or a dataset, and is known by its number. If its randomness comes from that
number too, as with `row_keys`, it can be drawn again instead of kept, and no result depends on the
size of a chunk or on which other rows were asked for.
"""

import zlib
from collections.abc import Callable, Sequence
from typing import TypeVar

import jax
import numpy as np
from jax import Array

from bayesmeta.core.arrays import Integers
from bayesmeta.core.progress import track

Tree = TypeVar("Tree")


def in_chunks(
    function: Callable[[Integers], Tree], rows: Integers | int, size: int, label: str | None = None
) -> Tree:
    """Call `function` on exactly `size` rows at a time, in order, and join the results.

    `rows` are the rows' numbers, or their count. The last chunk is filled up with the first rows,
    so that a jitted function compiles once, and that surplus is dropped. The results are NumPy
    arrays, which keep their precision outside a `jax.enable_x64` scope. With a `label`, progress
    is announced.
    """
    chunks, count = chunks_of(rows, size)
    announced = track(chunks, label) if label else chunks
    return join([jax.device_get(function(chunk)) for chunk in announced], count)


def chunks_of(rows: Integers | int, size: int) -> tuple[Integers, int]:
    """[chunk, place], as `in_chunks` makes them; and how many rows were asked for."""
    rows = np.arange(rows) if isinstance(rows, int) else rows
    return np.resize(rows, (-(-len(rows) // size), size)).astype(np.int32), len(rows)


def even_chunks(count: int, most: int) -> tuple[int, int]:
    """The fewest chunks of one size, at most `most`, that cover `count` rows; and that size."""
    chunks = -(-count // most)
    return chunks, -(-count // chunks)


def join(parts: Sequence[Tree], count: int) -> Tree:
    """Concatenate pytrees along the first axis of every leaf, and keep the first `count` rows."""
    return jax.tree.map(lambda *leaves: np.concatenate(leaves)[:count], *parts)


def take(tree: Tree, rows: Integers | Array | slice | int | None) -> Tree:
    """Index the first axis of every leaf."""
    return jax.tree.map(lambda leaf: leaf[rows], tree)


def named_key(key: Array, name: str) -> Array:
    """A key that is independent of those with other names."""
    return jax.random.fold_in(key, np.uint32(zlib.crc32(name.encode())))


def row_keys(key: Array, rows: Integers | Array) -> Array:
    """A key for each row, which depends on its number alone."""
    return jax.vmap(jax.random.fold_in, (None, 0))(key, rows)
