"""A formula as LaTeX or as plain text, so that the printed statement is the checked one."""

import math
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from fractions import Fraction
from typing import ClassVar, NamedTuple

from bayesmeta.core.numbers import written
from bayesmeta.formula.tex import greek_name
from bayesmeta.formula.tree import Named, Relation, Term, Turned, walk

LOGIC, RELATION, SUM, PRODUCT, POWER, ATOM = range(6)  # how tightly a piece binds
GREEK_LETTERS = {letter: greek_name(letter) for letter in "αβγδεζηθκλμνξρστφχψω"}
LONG = 400  # nodes, written out in full; past this, a shared part is named and written once


NOTATION = {"named", "index", "parameter", "loop", "drawing", "listing", "group"}
NOTATION |= {"entry", "span", "without", "replace"}


class Piece(NamedTuple):
    text: str
    binding: int = ATOM
    greedy: bool = False  # it ends in a sum or the like, which would swallow what follows
    subscript: tuple[str, str] | None = None  # the row and the index, if it is an entry


class Plain:
    """Text in the claim's own notation.

    A user's name for an index or a parameter gets a prime if it would look like something else in
    the tree that is written, or in the trees `among` which that stands.
    """

    brackets: ClassVar[str] = "(%s)"
    relations: ClassVar[Mapping[str, str]] = {"<=": "≤", "<": "<", "==": "=", "!=": "≠"}
    turned: ClassVar[Mapping[str, str]] = {"<=": "≥", "<": ">"}
    words: ClassVar[str] = r"[A-Za-z]\w*"  # a pattern for the names in a text
    infinity: ClassVar[str] = "inf"
    part_name: ClassVar[str] = "t%d"
    where: ClassVar[str] = ", where "
    calls: ClassVar[Mapping[str, str]] = {
        "pi": "π",
        "absolute": "|%s|",
        "sqrt": "sqrt(%s)",
        "log": "log(%s)",
        "exp": "exp(%s)",
        "minimum": "min(%s, %s)",
        "maximum": "max(%s, %s)",
        "kl_inverse": "kl_inverse(%s, %s)",
        "not": "not (%s)",
    }
    joins: ClassVar[Mapping[str, str]] = {"and": "%s and %s", "or": "%s or %s"}
    between_lines: ClassVar[str] = "; "
    ranging: ClassVar[str] = ", for all %s in (%s, %s)"
    for_any: ClassVar[str] = ", for any %s"
    any_law: ClassVar[str] = "P(%s)"
    no_entropy: ClassVar[str] = " with H(%s) = 0"
    bar: ClassVar[str] = " | "
    times: ClassVar[str] = "·"
    indicator: ClassVar[str] = "1[%s]"
    drawn: ClassVar[str] = "%s ~ %s"
    loops: ClassVar[Mapping[str, str]] = {
        name: f"{name}(%(body)s for %(index)s < %(count)s)"
        for name in ("mean", "total", "least", "greatest")
    }

    def __init__(self, name: Callable[[str], str] = str, among: Iterable[Term] = ()) -> None:
        self._name, self._among = name, tuple(among)

    def write(self, tree: Term) -> str:
        self._trees = self._among or (tree,)
        self._letters: dict[tuple[str, str], str] | None = None
        if isinstance(tree, Turned):  # a claim's smaller side is its left one
            tree = Relation(tree.op, tree.args)
        named, pieces, definitions = _parts_to_name(tree), {}, []
        self._draws: dict[str, None] = {}
        for node in _shown(tree):
            piece = self.piece(node, [pieces[id(arg)] for arg in node.args])
            if id(node) in named:
                name = self.part_name % (len(definitions) + 1)
                definitions.append(f"{name} = {piece.text}")
                piece = Piece(name)
            pieces[id(node)] = piece
        text, definitions = pieces[id(tree)].text, [*self._draws, *definitions]
        return text + self.where + ", ".join(definitions) if definitions else text

    def step(self, name: str, text: str) -> str:
        return f"{name!r}: {text}" if name else text

    def for_all(self, name: str, low: Fraction | float, high: Fraction | float) -> str:
        ends = (
            self.literal(x) if isinstance(x, float) else self.number(Fraction(x))
            for x in (low, high)
        )
        return self.ranging % (self.own_letter("parameter", name), *(end.text for end in ends))

    def own_letter(self, role: str, name: str) -> str:
        """That of an index or a parameter, in the tree that was last written."""
        if self._letters is None:
            self._letters, taken = {}, self.names_in_use()
            own = [x for x in _shown(*self._trees) if x.op in ("parameter", "index")]
            for node in sorted(own, key=lambda x: x.op == "index"):
                if (key := (node.op, node.value.name)) not in self._letters:
                    letter = self.letter(node.value.name)
                    while letter in taken:
                        letter += "'"
                    self._letters[key] = letter
                    taken.add(letter)
        return self._letters.get((role, name)) or self.letter(name)

    def names_in_use(self) -> set[str]:
        def text(node: Term) -> str:
            if node.op == "named":
                return self.template(node.value).replace("%s", "")
            if node.op == "exp":
                return "e" if node.args[0].op == "number" else ""
            return self._name(node.value) if node.op == "symbol" else ""

        return set(re.findall(self.words, " ".join(map(text, _shown(*self._trees)))))

    def piece(self, node: Term, args: Sequence[Piece]) -> Piece:
        if node.op in self.joins:
            return Piece(self.joins[node.op] % tuple(self.tight(x, RELATION) for x in args), LOGIC)
        if node.op == "not":
            return Piece(self.calls["not"] % args[0].text, RELATION)
        # Any event but the first argument of these is a number, 0 or 1.
        events = node.op == "named" and node.value.plain.startswith(("Pr(", "where("))
        args = [
            Piece(self.indicator % x.text) if x.binding <= RELATION and k >= events else x
            for k, x in enumerate(args)
        ]
        if node.op in NOTATION:
            return getattr(self, node.op)(node, args)
        if isinstance(node, Relation):
            left, right = (self.tight(arg, SUM) for arg in args)
            if isinstance(node, Turned):
                return Piece(f"{right} {self.turned[node.op]} {left}", RELATION)
            return Piece(f"{left} {self.relations[node.op]} {right}", RELATION)
        if node.op == "exp" and args[0].text == "1":
            return Piece("e")
        if node.op == "pi" and self.calls["pi"] in self.names_in_use():  # a prior has that letter
            return Piece(r"3.14159\ldots", POWER)
        if node.op in self.calls:
            return Piece(self.calls[node.op] % tuple(arg.text for arg in args))
        return getattr(self, node.op)(*args or [node.value])

    def template(self, named: Named) -> str:
        return named.plain

    def letter(self, name: str) -> str:
        return name

    def named(self, node: Term, args: Sequence[Piece]) -> Piece:
        template = self.template(node.value)
        text = template % tuple(arg.text for arg in args)
        return Piece(text, POWER if re.search(r"\^\{[^{}]*\}$", template) else ATOM)

    def index(self, node: Term, args: Sequence[Piece]) -> Piece:
        letter = self.own_letter(node.op, node.value.name)
        return Piece(letter, POWER if letter.endswith("'") else ATOM)

    parameter = index

    def loop(self, node: Term, args: Sequence[Piece]) -> Piece:
        index, count, body = (arg.text for arg in args)
        return Piece(self.loops[node.value] % {"index": index, "count": count, "body": body})

    def drawing(self, node: Term, args: Sequence[Piece]) -> Piece:
        """A new variable, whose law is stated once, after the formula."""
        self._draws[self.drawn % (args[1].text, args[2].text)] = None
        return args[0]

    def listing(self, node: Term, args: Sequence[Piece]) -> Piece:
        return Piece(", ".join(arg.text for arg in args))

    def group(self, node: Term, args: Sequence[Piece]) -> Piece:
        return Piece(self.brackets % self.listing(node, args).text)

    def entry(self, node: Term, args: Sequence[Piece]) -> Piece:
        return Piece(f"{args[0].text}[{args[1].text}]")

    def span(self, node: Term, args: Sequence[Piece]) -> Piece:
        row, start, stop = (arg.text for arg in args)
        start, stop = "" if start == "0" else start, "" if stop == self.infinity else stop
        return Piece(f"{row}[{start}:{stop}]")

    def without(self, node: Term, args: Sequence[Piece]) -> Piece:
        return Piece(f"{args[0].text}.without({args[1].text})")

    def replace(self, node: Term, args: Sequence[Piece]) -> Piece:
        return Piece(f"{args[0].text}.replace({args[1].text}, {args[2].text})")

    def tight(self, piece: Piece, binding: int) -> str:
        return piece.text if piece.binding >= binding else self.brackets % piece.text

    def closed(self, piece: Piece, binding: int) -> str:
        """As `tight`, for a piece that something follows."""
        return self.brackets % piece.text if piece.greedy else self.tight(piece, binding)

    def symbol(self, name: str) -> Piece:
        return Piece(self._name(name))

    def number(self, value: Fraction) -> Piece:
        if value < 0:
            return self.negative(self.number(-value))
        top, _, bottom = written(value).partition("/")
        return self.divide(Piece(top), Piece(bottom)) if bottom else Piece(top)

    def literal(self, value: float) -> Piece:
        if value < 0:
            return self.negative(self.literal(-value))
        return Piece(self.infinity, POWER) if math.isinf(value) else self.decimal(f"{value:.13g}")

    def decimal(self, digits: str) -> Piece:
        return Piece(digits, POWER)

    def add(self, x: Piece, y: Piece) -> Piece:
        right = self.tight(y, PRODUCT if y.text.startswith("-") else SUM)
        return Piece(f"{self.closed(x, SUM)} + {right}", SUM, _ends_greedily(y, right))

    def subtract(self, x: Piece, y: Piece) -> Piece:
        right = self.tight(y, PRODUCT)
        return Piece(f"{self.closed(x, SUM)} - {right}", SUM, _ends_greedily(y, right))

    def negative(self, x: Piece) -> Piece:
        right = self.tight(x, PRODUCT)
        return Piece(f"-{right}", SUM, _ends_greedily(x, right))

    def multiply(self, x: Piece, y: Piece) -> Piece:
        return Piece(f"{self.tight(x, PRODUCT)}·{self.tight(y, PRODUCT)}", PRODUCT)

    def divide(self, x: Piece, y: Piece) -> Piece:
        return Piece(f"{self.tight(x, PRODUCT)}/{self.tight(y, POWER)}", PRODUCT)

    def power(self, x: Piece, y: Piece) -> Piece:
        return Piece(f"{self.tight(x, ATOM)}^{self.tight(y, ATOM)}", POWER)


class Latex(Plain):
    """Only commands that both plain LaTeX and Matplotlib know."""

    brackets = r"\left(%s\right)"
    relations: ClassVar = {"<=": r"\leq", "<": "<", "==": "=", "!=": r"\neq"}
    turned: ClassVar = {"<=": r"\geq", "<": ">"}
    words = r"\\math\w+\{[^{}]*\}|\\[A-Za-z]+|[A-Za-z]"
    infinity = r"\infty"
    part_name = "t_{%d}"
    where = r",\quad \mathrm{where}\ "
    calls: ClassVar = {
        "pi": r"\pi",
        "absolute": r"\left|%s\right|",
        "sqrt": r"\sqrt{%s}",
        "log": r"\log\left(%s\right)",
        "exp": r"\exp\left(%s\right)",
        "minimum": r"\min\left(%s, %s\right)",
        "maximum": r"\max\left(%s, %s\right)",
        "kl_inverse": r"\mathrm{kl}^{-1}\left(%s, %s\right)",
        "not": r"\neg\left(%s\right)",
    }
    joins: ClassVar = {"and": r"%s \wedge %s", "or": r"%s \vee %s"}
    between_lines = r";\quad "
    ranging = r",\quad \forall\, %s \in \left(%s, %s\right)"
    for_any, any_law = r",\quad \forall\, %s", "P_{%s}"
    no_entropy = r"\ \mathrm{with}\ H\left(%s\right) = 0"
    bar, times = r" \,|\, ", r"\,"
    indicator = r"\mathbf{1}\left[%s\right]"
    drawn = r"%s \sim %s\ \mathrm{afresh}"
    loops: ClassVar = {
        "mean": r"\frac{1}{%(count)s}\sum%(over)s %(body)s",
        "total": r"\sum%(over)s %(body)s",
        "least": r"\min%(over)s %(body)s",
        "greatest": r"\max%(over)s %(body)s",
    }

    def step(self, name: str, text: str) -> str:
        """Its name is a user's text, which is set beside the formula and never inside it."""
        return text

    def template(self, named: Named) -> str:
        return named.latex

    def letter(self, name: str) -> str:
        """A user's name for an index, a parameter or a variable."""
        if match := re.fullmatch(r"(.+?)_?(\d+)", name):
            return f"{{{self.letter(match[1])}}}_{{{match[2]}}}"
        word = {**GREEK_LETTERS, "lam": "lambda", "eps": "epsilon"}.get(name, name.rstrip("_"))
        if word in GREEK_LETTERS.values():
            return f"\\{word}"
        safe = re.sub(r"[^A-Za-z0-9]", r"\\_", name)
        return safe if len(safe) == 1 else rf"\mathrm{{{safe}}}"

    def loop(self, node: Term, args: Sequence[Piece]) -> Piece:
        index, count = args[0].text, args[1].text
        if members := re.fullmatch(r"\|(\\mathcal\{\w\}|\\Theta)\|", count):
            over = rf"_{{{index} \in {members[1]}}}"
        elif node.value in ("least", "greatest"):
            over = rf"_{{0 \leq {index} < {count}}}"
        elif node.args[1].op == "add" and count.endswith(" + 1"):
            over = f"_{{{index} = 0}}^{{{count.removesuffix(' + 1')}}}"
        else:
            over = f"_{{{index} = 0}}^{{{self.subtract(args[1], Piece('1')).text}}}"
        parts = {"count": count, "over": over, "body": self.tight(args[2], PRODUCT)}
        return Piece(self.loops[node.value] % parts, PRODUCT, greedy=True)

    def subscripted(self, row: Piece, index: str) -> Piece:
        text = self.brackets % row.text if "_" in row.text else row.text
        return Piece(f"{text}_{{{index}}}", POWER if "^" in text else ATOM)

    def entry(self, node: Term, args: Sequence[Piece]) -> Piece:
        row, index = args[0], args[1].text
        if row.subscript:
            row, index = Piece(row.subscript[0]), f"{row.subscript[1]}, {index}"
        return self.subscripted(row, index)._replace(subscript=(row.text, index))

    def span(self, node: Term, args: Sequence[Piece]) -> Piece:
        row, start, stop = args[0], args[1].text, args[2].text
        if stop == self.infinity:
            return self.subscripted(row, rf"\geq {start}")
        return self.subscripted(row, f"< {stop}" if start == "0" else f"[{start}, {stop})")

    def without(self, node: Term, args: Sequence[Piece]) -> Piece:
        return self.subscripted(args[0], rf"\setminus {self.tight(args[1], POWER)}")

    def replace(self, node: Term, args: Sequence[Piece]) -> Piece:
        return self.subscripted(args[0], rf"{args[1].text} \leftarrow {args[2].text}")

    def symbol(self, name: str) -> Piece:
        text = self._name(name)
        operator = text.startswith((r"\mathrm{E}", r"\Sigma_", r"\sum", r"\max", r"\min"))
        greedy = operator and not text.endswith("]")
        return Piece(text, POWER if "^" in text or operator else ATOM, greedy)

    def decimal(self, digits: str) -> Piece:
        leading, _, exponent = digits.partition("e")
        if not exponent:
            return Piece(digits, POWER)
        return Piece(rf"{leading} \times 10^{{{int(exponent)}}}", PRODUCT)

    def multiply(self, x: Piece, y: Piece) -> Piece:
        right = self.tight(y, PRODUCT)
        glue = r" \cdot " if right[0].isdigit() or right.startswith(r"\frac") else r"\,"
        return Piece(f"{self.closed(x, PRODUCT)}{glue}{right}", PRODUCT, _ends_greedily(y, right))

    def divide(self, x: Piece, y: Piece) -> Piece:
        return Piece(rf"\frac{{{x.text}}}{{{y.text}}}", POWER)

    def power(self, x: Piece, y: Piece) -> Piece:
        return Piece(f"{{{self.tight(x, ATOM)}}}^{{{y.text}}}", POWER)


def _ends_greedily(last: Piece, as_written: str) -> bool:
    return last.greedy and as_written == last.text


def _shown(*trees: Term) -> Iterator[Term]:
    return walk(*trees, children=lambda node: node.args)


def _parts_to_name(tree: Term) -> set[int]:
    """The ids of the shared operations, if writing each out wherever it stands is too long."""
    nodes, lengths = list(_shown(tree)), {}
    for node in nodes:
        lengths[id(node)] = 1 + sum(lengths[id(arg)] for arg in node.args)
    if lengths[id(tree)] <= LONG:
        return set()
    uses = Counter(id(arg) for node in nodes for arg in node.args)
    return {place for place, count in uses.items() if count > 1 and lengths[place] > 3}


def plain(tree: Term) -> str:
    return Plain().write(tree)


def latex(tree: Term, symbols: Mapping[str, str]) -> str:
    return Latex(symbols.__getitem__).write(tree)
