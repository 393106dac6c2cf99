"""Small facts of TeX, for whatever writes or sets a formula."""

import re
import unicodedata
from collections.abc import Callable


def greek_name(letter: str) -> str:
    """The command for a small Greek letter, without its backslash."""
    return unicodedata.name(letter).split()[-1].lower().replace("lamda", "lambda")


def resize_brackets(formula: str, is_fixed: Callable[[str], bool], left: str, right: str) -> str:
    """With `left` and `right` in the place of each pair of \\left and \\right whose contents
    `is_fixed` accepts."""
    pieces, opened = re.split(r"(\\left|\\right)(?![a-z])", formula), []
    for place, piece in enumerate(pieces):
        if piece == r"\left":
            opened.append(place)
        elif piece == r"\right":
            first = opened.pop()
            if is_fixed("".join(pieces[first:place])):
                pieces[first], pieces[place] = left, right
    return "".join(pieces)
