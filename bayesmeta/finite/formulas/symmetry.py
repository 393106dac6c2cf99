"""When a mean over positions need not be written out. Both tests read only the formula."""

from bayesmeta.formula.interpreting import COMPARISONS
from bayesmeta.formula.sorts import OTHER, GroupOf, LawOf, RowOf, sort_of
from bayesmeta.formula.tree import Term, is_arithmetic, parts, walk

POSITIONAL = frozenset({"entry", "without", "replace", "span"})
BY_OUTCOME = frozenset({"named", "where", "kl", "not_negative", "and", "or", "not", "group"})
BY_OUTCOME |= {"rounded", *COMPARISONS}


def _positions(node: Term) -> str | None:
    """Whose positions the node picks among, if it is not just a pair's or a list's."""
    if node.op == "training":
        return "tasks"
    sort = sort_of(node.args[0]) if node.op in POSITIONAL else None
    return sort.positions if isinstance(sort, RowOf) else None


def _is(node: Term, index: Term) -> bool:
    return node.facts.key == index.facts.key


def _picks(node: Term, index: Term) -> bool:
    place = node.args[0 if node.op == "training" else 1] if _positions(node) else None
    return place is not None and node.op != "span" and _is(place, index)


def _uses_otherwise(node: Term, index: Term) -> bool:
    uses = sum(_is(part, index) for part in parts(node) if part.op == "index")
    return uses > _picks(node, index)


def exchangeable_over(loop: Term) -> str | None:
    """The positions that its index picks, if its body would not change were they permuted.

    Every term is then equal to the first, for learners that ignore the order of those positions.
    """
    index, _, body = loop.args
    nodes = list(walk(body))
    picked = {_positions(node) for node in nodes if _picks(node, index)}
    if body.facts.random or body.op == "index" or len(picked) != 1 or OTHER in picked:
        return None
    for node in nodes:
        sort = sort_of(node)
        if (
            _uses_otherwise(node, index)
            or (_positions(node) in (*picked, OTHER) and not _picks(node, index))
            or (isinstance(sort, LawOf) and sort.outcome is not None)  # outcomes match by position
            or (node.op == "variable" and node.value.name == "pool")
        ):
            return None
    return picked.pop()


def rows_by_position(loop: Term) -> list[Term]:
    """The rows of which its body is a function, one position at a time; none if it is more.

    The sum over a bag then follows from the body at its typical position.
    """
    index, _, body = loop.args
    [binding] = index.facts.free

    def varies(node: Term) -> bool:
        return binding in node.facts.free

    def opens(node: Term) -> bool:
        return varies(node) and not _picks(node, index)

    rows = []
    for node in filter(varies, walk(body, into=opens)):
        if node.op == "entry" and _picks(node, index) and not varies(node.args[0]):
            rows.append(node.args[0])
        elif not _works_by_outcome(node):
            return []
    return rows


def _works_by_outcome(node: Term) -> bool:
    if node.op == "variable":
        return node.value.name in ("loss", "prediction")
    of_pair = node.op == "entry" and isinstance(sort_of(node.args[0]), GroupOf)
    return is_arithmetic(node) or node.op in BY_OUTCOME or of_pair
