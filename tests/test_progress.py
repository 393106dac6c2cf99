"""What a long run shows, on a clock that the test moves."""

from types import SimpleNamespace

import pytest

import bayesmeta as bm
from bayesmeta.core import progress


@pytest.fixture
def lines_of(monkeypatch, capsys):
    def run(durations, asked=True):
        now = 0.0
        monkeypatch.setattr(progress, "time", SimpleNamespace(monotonic=lambda: now))
        with progress.on_request(asked):
            for seconds in progress.track(durations, "runs"):
                now += seconds
        printed = capsys.readouterr()
        assert not printed.out
        return printed.err.splitlines()

    return run


def test_the_time_left_leaves_out_the_step_that_compiles(lines_of):
    lines = lines_of([500] + [20] * 11)
    assert lines[:3] == ["runs 1/12", "runs 2/12", "runs 3/12, 3 min left"]
    assert lines[-1] == "runs 11/12, 20 s left"


def test_unlike_steps_give_no_time_left(lines_of):
    assert lines_of([10, 10, 600, 10, 10])[-1] == "runs 4/5"


def test_nothing_is_shown_of_short_work_or_unasked(lines_of):
    assert lines_of([1] * 5) == lines_of([20] * 5, asked=False) == []


def test_the_request_is_a_flag():
    with pytest.raises(bm.InputError, match="progress: expected True or False"):
        progress.on_request("yes")
