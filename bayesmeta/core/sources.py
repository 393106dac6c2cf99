"""The two kinds of file that a user gives: TOML, which never runs code, and Python."""

import re
import runpy
import sys
import tomllib
import traceback
from decimal import Decimal
from pathlib import Path
from typing import Any

from bayesmeta.core.errors import InputError, TooLarge
from bayesmeta.core.keys import MAX_ENTRIES

MAX_BYTES = 8 * 2**20


def read_toml(path: Path) -> dict[str, Any]:
    try:
        # Keys and values are ASCII, so a comment in another encoding does no harm.
        with path.open(encoding="utf-8-sig", errors="replace") as file:
            text = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise InputError(f"cannot be read: {error.strerror}") from error
    if len(text) > MAX_BYTES or max(text.count(","), text.count("\n")) > MAX_ENTRIES:
        raise TooLarge(f"the file is too large; the limits are 8 MiB and {MAX_ENTRIES:,} numbers")
    try:
        return tomllib.loads(text, parse_float=Decimal)
    except (ValueError, ArithmeticError, RecursionError) as error:
        raise InputError(f"not valid TOML in UTF-8: {error}{_quoted(text, error)}") from error


def _quoted(text: str, error: Exception) -> str:
    """The line that the parser stopped at, with the cure for the commonest slips."""
    place = re.search(r"at line (\d+)", str(error))
    if place is None:
        return ""
    line = text.split("\n")[int(place[1]) - 1].strip()
    code = line.split("#")[0]
    if re.search(r'(?<!["\d])\d+ */ *\d', code):
        return f': {line[:80]!r}; put a fraction in quotes, as in "1/3"'
    if re.search(r"(?<!\d)\.\d|\d\.(?!\d)", code):
        return f": {line[:80]!r}; a decimal needs a digit on each side of its point, as in 0.5"
    return f": {line[:80]!r}"


def run_python(path: Path) -> dict[str, Any]:
    """Run a user's file, which may import its neighbours, and return the names it defines."""
    if not path.is_file():
        raise InputError("cannot be read: No such file")
    folder = str(path.parent.resolve())
    sys.path.insert(0, folder)
    try:
        return runpy.run_path(str(path), run_name=f"<{path.stem}>")
    except InputError:
        raise
    except Exception as error:
        frames = traceback.extract_tb(error.__traceback__)
        lines = [f"line {frame.lineno}: " for frame in frames if frame.filename == str(path)]
        raise InputError(f"{''.join(lines[-1:])}{type(error).__name__}: {error}") from error
    finally:
        sys.path.remove(folder)
