"""A seed fixes the problems, whatever else the process holds or does."""

import os
import random
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from hypothesis import given, settings
from hypothesis import strategies as st

import bayesmeta as bm
from bayesmeta.checking.generation import draw

DRAWING = """
import importlib, sys
for name in sys.argv[1:]:
    importlib.import_module(name)
from hypothesis import strategies as st
import bayesmeta as bm
from bayesmeta.checking.generation import draw
from bayesmeta.core.problem import text_of
usual = draw(bm.problems("supervised"), 40, 1)
own = draw(st.floats(0, 9).map(lambda x: usual[0].replace({"base.beta": x})), 40, 1)
print(*map(text_of, usual + own))
"""
OWN_TEST = """
from hypothesis import given, settings, strategies as st
import literals
seen = set()
settings(database=None, max_examples=400)(given(st.integers())(lambda x: seen.add(x)))()
assert seen & set(literals.NUMBERS)
"""


def test_imported_modules_change_no_problem_and_nothing_is_left_behind(tmp_path):
    numbers = [*range(7001, 7051), *(k / 7 for k in range(50))]
    (tmp_path / "literals.py").write_text(f"NUMBERS = {numbers}")
    root = Path(bm.__file__).parent.parent

    def run(program, *modules):
        environment = os.environ | {"PYTHONPATH": str(root), "PYTHONHASHSEED": str(len(modules))}
        words = [sys.executable, "-B", "-c", program, *modules]
        return subprocess.check_output(words, cwd=tmp_path, env=environment, text=True)

    plain = run(DRAWING)
    assert plain.count("kind =") > 60 and run(DRAWING, "literals", "bayesmeta.cli") == plain
    assert [path.name for path in tmp_path.iterdir()] == ["literals.py"]
    # A user's own tests keep their literals, before ours and after, and lend us none.
    assert run(OWN_TEST + DRAWING + OWN_TEST) == plain


def test_threads_draw_the_same_problems_and_leave_the_global_generators_alone():
    def problems(seed):
        return draw(bm.problems("supervised"), 10, seed)

    serial, before = list(map(problems, range(4))), random.getstate()
    with ThreadPoolExecutor(4) as threads:
        assert list(threads.map(problems, range(4))) == serial
    assert random.getstate() == before and serial[0] != serial[1]


@settings(max_examples=3)
@given(st.integers(1, 3))
def test_a_claim_is_asserted_inside_my_own_given(m):
    false = bm.claim("mine", kind="supervised", expected="refuted")(lambda q: q.sigma <= -1)
    own = bm.problems("supervised", m=m, n=1).map(lambda problem: problem)  # Hypothesis shrinks it
    assert bm.assert_claim(false, problems=own, examples=3).counterexample.m == m
