"""Each operator names its parameters, and its example shows what the brute force finds too."""

import doctest
import inspect
import re

import numpy as np
import pytest

from bayesmeta import notation
from tests.notation import brute_force

OPERATORS = [name for name in notation.__all__ if callable(getattr(notation, name))]


def run_examples(text, names):
    runner = doctest.DocTestRunner()
    test = doctest.DocTestParser().get_doctest(text, names, "example", None, None)
    runner.run(test, clear_globs=False)
    assert runner.tries > 0 and runner.failures == 0
    return test.globs


@pytest.fixture(scope="module")
def names():
    return run_examples(notation.__doc__, {})


@pytest.mark.parametrize("name", OPERATORS)
def test_every_parameter_is_explained(name):
    operator = getattr(notation, name)
    prose = operator.__doc__.partition(">>>")[0]
    assert [p for p in inspect.signature(operator).parameters if f"`{p}`" not in prose] == []


@pytest.mark.parametrize("name", OPERATORS)
def test_the_example_gives_what_it_shows(name, names):
    run_examples(getattr(notation, name).__doc__, names)


@pytest.mark.parametrize("name", OPERATORS)
def test_the_brute_force_gives_the_same(name, names):
    world = brute_force.set_up(names["flips"])

    def show(formula):
        return round(float(formula(world.q).value), 4)

    run_examples(getattr(notation, name).__doc__, {"np": np, "show": show, **world.operators})


def test_the_assumptions_are_explained():
    assert set(notation.__all__) - set(OPERATORS) <= set(re.findall(r"`(\w+)`", notation.__doc__))
