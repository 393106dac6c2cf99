"""What a term is in a simulated run: a number, an object, a row, or a random choice among such."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from bayesmeta.simulation.formulas import variables
from bayesmeta.simulation.formulas.objects import Output, Sample, Task
from bayesmeta.simulation.formulas.variables import Variable


class Lacking(Exception):
    """No run can compute it. The message says why."""


@dataclass(frozen=True, eq=False)
class Choice:
    """options[index]. Each option is simulated, and the choice is made among their numbers."""

    index: Variable
    options: tuple[Outcome, ...]


Object = Task | Sample | Output
Outcome = Variable | Object | Choice | tuple["Outcome", ...]


def choose(index: Variable, options: Sequence[Outcome]) -> Outcome:
    numbers = [option for option in options if isinstance(option, Variable)]
    if len(numbers) == len(options):
        return variables.chosen(index, numbers)
    if index.constant is not None and index.constant in range(len(options)):
        return options[int(index.constant)]
    return Choice(index, tuple(options))


def through_choices(function: Callable[..., Outcome], *args: Outcome) -> Outcome:
    """The function of its arguments, taken on each option of any that is a Choice."""
    for place, arg in enumerate(args):
        if isinstance(arg, Choice):
            before, after = args[:place], args[place + 1 :]
            each = [through_choices(function, *before, x, *after) for x in arg.options]
            return choose(arg.index, each)
    return function(*args)
