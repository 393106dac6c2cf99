"""The templates of the report and of a notebook's outputs. They escape whatever they are given."""

import re
from functools import cache

import jinja2
from markupsafe import Markup, escape

from bayesmeta.core.problem import text_of
from bayesmeta.core.version import VERSION
from bayesmeta.report import formulas, summaries, wording
from bayesmeta.report.saving import slug


def _prose(text: str) -> Markup:
    """Escaped text, with `code` in backticks and the subscripts of one-letter names, as in f_i."""
    marked = re.sub(r"`([^`]+)`", r"<code>\1</code>", str(escape(text)))
    subscript = r"(?<![\w.])([^\W\d_]\*?)_(?:\{([^{}<>]*)\}|(1:n|[^\W_](?![a-zA-Z\d])))"
    return Markup(re.sub(subscript, r"\1<sub>\2\3</sub>", marked))


@cache
def templates() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("bayesmeta.report"),
        autoescape=jinja2.select_autoescape(["html"]),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals.update(
        version=VERSION, wording=wording, summaries=summaries, image=formulas.image, text_of=text_of
    )
    environment.filters.update(slug=slug, prose=_prose)
    return environment
