"""Formulas as SVG, so that they need no script, no font and no network."""

import base64
import re
from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from markupsafe import Markup
from matplotlib.font_manager import FontProperties
from matplotlib.path import Path
from matplotlib.textpath import TextToPath

from bayesmeta.formula.tex import resize_brackets
from bayesmeta.report import charts

EM = TextToPath.FONT_SCALE  # units of an outline
PIXELS = 18.5 / EM  # of a unit, on the page
MARGIN = 4  # units
_TALL = re.compile(r"\\(d?frac|sum|sqrt|min_|max_)")
_COMMANDS = {Path.MOVETO: "M", Path.LINETO: "L", Path.CURVE3: "Q", Path.CURVE4: "C"}


class Glyph(NamedTuple):
    outline: str  # SVG's path data
    x: float
    y: float
    scale: float


class Drawing(NamedTuple):
    glyphs: tuple[Glyph, ...]
    rules: str  # the bars of fractions and roots, as path data
    box: tuple[float, float, float, float]  # left, top, width and height; the baseline is at 0


def _outline(path: Path) -> str:
    """SVG's y runs downwards."""
    return "".join(
        _COMMANDS[code] + " ".join(f"{x:.1f} {-y:.1f}" for x, y in points.reshape(-1, 2))
        if code in _COMMANDS
        else "Z"
        for points, code in path.iter_segments(simplify=False)
    )


def _for_matplotlib(latex: str) -> str:
    """Matplotlib shrinks a \\left bracket to short contents, until E[|x|] looks like a norm. So a
    pair grows only around something tall."""
    plain = resize_brackets(latex, lambda inside: not _TALL.search(inside), "", "")
    return plain.replace(r"\setminus", r"\backslash")  # its own is a speck


@lru_cache(maxsize=4096)
def _draw(latex: str, display: bool) -> Drawing | None:
    """None if the formula is nested too deeply for Matplotlib's parser."""
    latex = latex.replace(r"\frac", r"\dfrac") if display else latex
    font = FontProperties(math_fontfamily="cm")
    try:
        with charts.styled({}):  # for its lock: the parser is shared
            placed, shapes, bars = TextToPath().get_glyphs_mathtext(
                font, f"${_for_matplotlib(latex)}$"
            )
    except (RecursionError, ValueError):
        return None
    paths = {id: Path(*shape) for id, shape in shapes.items() if len(shape[0])}
    placed = [glyph for glyph in placed if glyph[0] in paths]  # a space has no outline
    outlines, rules = {id: _outline(x) for id, x in paths.items()}, [Path(*bar) for bar in bars]
    ink = [_corners(paths[id]) * scale + (x, y) for id, x, y, scale in placed]
    points = np.concatenate([*ink, *map(_corners, rules)])
    (left, bottom), (right, top) = points.min(axis=0) - MARGIN, points.max(axis=0) + MARGIN
    return Drawing(
        tuple(Glyph(outlines[id], x, -y, scale) for id, x, y, scale in placed),
        "".join(map(_outline, rules)),
        (left, -top, right - left, top - bottom),
    )


def _corners(path: Path) -> np.ndarray:
    return np.asarray(path.vertices)[np.asarray(path.codes) != Path.CLOSEPOLY]


class Typesetter:
    """The formulas of one page. Each glyph's outline stands once, in `definitions`."""

    def __init__(self) -> None:
        self._ids: dict[str, str] = {}

    def formula(self, latex: str, plain: str, display: bool = False) -> Markup:
        """An element that needs the page's `definitions`. `plain` is what a screen reader says."""
        if (drawing := _draw(latex, display)) is None:
            return Markup("<code>{}</code>").format(plain)
        start = Markup('<svg class="formula" role="img" aria-label="{}" ').format(plain)
        return start + Markup(f"{_size(drawing)}>{self._uses(drawing)}</svg>")

    def definitions(self) -> Markup:
        return Markup(f'<svg width="0" height="0" aria-hidden="true">{self._outlines()}</svg>')

    def _outlines(self) -> str:
        paths = (f'<path id="{id}" d="{outline}"/>' for outline, id in self._ids.items())
        return f"<defs>{''.join(paths)}</defs>"

    def _uses(self, drawing: Drawing) -> str:
        rules = f'<path d="{drawing.rules}"/>' if drawing.rules else ""
        return "".join(map(self._use, drawing.glyphs)) + rules

    def _use(self, glyph: Glyph) -> str:
        id = self._ids.setdefault(glyph.outline, f"g{len(self._ids)}")
        x, y = round(glyph.x), round(glyph.y)
        if glyph.scale == 1:
            return f'<use href="#{id}" x="{x}" y="{y}"/>'
        return f'<use href="#{id}" transform="translate({x} {y})scale({glyph.scale:.3g})"/>'


def image(latex: str, plain: str, display: bool = False) -> Markup:
    """An element that stands alone. A notebook that is not trusted keeps an <img>, and no <svg>."""
    if (drawing := _draw(latex, display)) is None:
        return Markup("<code>{}</code>").format(plain)
    alone = Typesetter()
    uses = alone._uses(drawing)
    svg = (
        f'<svg xmlns="http://www.w3.org/2000/svg" {_size(drawing)}>{alone._outlines()}{uses}</svg>'
    )
    address = f"data:image/svg+xml;base64,{base64.b64encode(svg.encode()).decode()}"
    # It is drawn in black, so a dark theme needs the white behind it.
    style = "background: #fff; border-radius: 3px; margin: 0; max-width: none; padding: 2px 4px"
    return Markup('<img src="{}" alt="{}" style="{}">').format(address, plain, style)


def _size(drawing: Drawing) -> str:
    width, height = (length * PIXELS for length in drawing.box[2:])
    return f'width="{width:.1f}" height="{height:.1f}" viewBox="{_rounded(drawing.box)}"'


def _rounded(numbers: Iterable[float]) -> str:
    return " ".join(f"{x:.0f}" for x in numbers)
