import csv
import math
import os
import select
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction
from functools import partial
from pathlib import Path

import numpy as np
import pytest
from matplotlib.figure import Figure

import bayesmeta as bm
from bayesmeta.checking.sweeps import journal, running
from bayesmeta.checking.sweeps.charts import sweep_chart
from bayesmeta.checking.sweeps.grids import parse_grid
from bayesmeta.core.parallel import DIED, run_jobs, workers
from bayesmeta.core.sampling import Sampling
from bayesmeta.theory.catalogue import CASES

GAPS = [-0.288095, -0.172281, -0.137188, -0.117002]
TRANSFER = [0.723310, 0.619011, 0.593499, 0.583865]


def test_a_figure_of_the_bound_against_the_gap(command, example_path, tmp_path):
    claims = "--claim", "ood.thm1", "--claim", "lit.jose-simeone.transfer"
    done = command("sweep", example_path, "--over", "m=1:50", *claims, "--out", "fig", "--json")
    rows = done.document["rows"]
    assert [row["m"] for row in rows] == list(range(1, 51))
    assert [row["quantities"]["gap"]["value"] for row in rows[:4]] == pytest.approx(GAPS, abs=1e-6)
    with (tmp_path / "fig/sweep.csv").open() as file:
        bounds = [float(row["lit.jose-simeone.transfer.rhs"]) for row in csv.DictReader(file)]
    assert bounds[:4] == pytest.approx(TRANSFER, abs=1e-6)
    assert (tmp_path / "fig/sweep.pdf").read_bytes().startswith(b"%PDF")
    assert (tmp_path / "fig/sweep.json").read_text() == done.stdout
    assert done.document["problem"]["tasks"][0] == ["0.9", "0.1"]


def test_in_python_it_gives_rows_and_draws_on_my_axes(example):
    found = bm.sweep(example, {"m": range(1, 5), "base.beta": [4, math.inf]}, claims="ood.thm1")
    line = found.sel({"base.beta": 4})["gap"].plot(ax=Figure().add_subplot())[0]
    assert line.get_ydata() == pytest.approx(GAPS, abs=1e-6)
    assert set(found.to_dataframe()["verdict"]) == {"holds"}
    assert (found["gap.low"] < found["gap.high"]).all()


def test_a_failed_point_loses_no_other_and_a_large_one_is_sampled(example):
    grid = parse_grid(["n=0,2,400"])
    result = running.run_sweep(example, grid, bm.claims("ood.thm1.reversed"), Sampling(draws=2000))
    assert [point.method for point in result.points] == [None, "exact", "mcmc"]
    assert "n: must be at least 1" in result.points[0].error
    assert "too large" in result.points[2].note
    gap = sweep_chart(result).panels[0].series[0]
    assert np.isnan(gap.y[0]) and gap.high[2] - gap.low[2] > 1e-3
    with pytest.raises(bm.InputError, match="did you mean 'beta'"):
        bm.sweep(example, {"base.bta": [1, 2]})


def test_violated_points_are_marked():
    problem = bm.load(CASES / "constant-learner.toml")
    result = running.run_sweep(problem, parse_grid(["m=1:3"]), bm.claims("ood.thm1"), Sampling())
    assert sweep_chart(result).panels[0].series[-1].x.tolist() == [2, 3]


def test_an_experiment_is_swept_over_words():
    problem = bm.load(CASES / "moving-gaussian.toml").replace(
        {"tasks": 20, "runs": 4, "stream.p": 1}
    )
    flags = bm.sweep(problem, {"detector.type": ["none", "oracle"]})["flags"]
    assert flags.to_series().to_dict() == {"none": 0, "oracle": 19}


def test_an_interrupted_sweep_resumes(example, tmp_path, monkeypatch):
    computed, seen = running.compute_point, []

    def interrupted(problem, *rest):
        seen.append(problem.m)
        if seen == [1, 2, 3]:
            raise KeyboardInterrupt
        return computed(problem, *rest)

    def run(problem=example, folder=tmp_path):
        claims = bm.claims("ood.thm1")
        return running.run_sweep(
            problem, parse_grid(["m=1:4"]), claims, Sampling(), None, folder
        ).points

    whole = run(folder=None)
    monkeypatch.setattr(running, "compute_point", interrupted)
    with pytest.raises(KeyboardInterrupt):
        run()
    assert run() == whole and seen == [1, 2, 3, 3, 4]
    assert run(example.replace({"n": 1})) != whole and len(seen) == 9


@pytest.mark.parametrize(
    ("option", "values"),
    [
        ("n=1:3,10", (1, 2, 3, 10)),
        ("x = 0.1:0.3:0.1", tuple(Fraction(k, 10) for k in (1, 2, 3))),
        ("x=3:1:-1", (3, 2, 1)),
        ("x=1/2, inf", (0.5, math.inf)),
        ("x=[1,0],[1/2, 0.5]", ((1, 0), (0.5, 0.5))),
        ("x=none,true", ("none", True)),
    ],
)
def test_values_on_the_command_line(option, values):
    assert list(parse_grid([option]).values()) == [values]


@pytest.mark.parametrize("option", ["n", "n=", "n=5:1", "n=1:x", "n=1:5:0", "n=1:1e12", "n=[1,"])
def test_bad_values_on_the_command_line(option):
    with pytest.raises(bm.InputError, match="over"):
        parse_grid([option])


def test_results_do_not_depend_on_the_workers(command, example_path, tmp_path):
    claims = "--claims", example_path.with_name("bounds.py"), "--claim", "my.*"
    sweep = "sweep", example_path, "--over", "m=1:4", "--over", "test=[0.5,0.5]", "--method", "mcmc"
    for arguments in (*sweep, "--draws", "500"), ("verify", "--examples", "15"):
        one, two = (command(*arguments, *claims, "--json", "--jobs", jobs) for jobs in (1, 2))
        assert one.returncode == 0 and one.document == two.document


def test_a_local_worker_that_dies_is_reported():
    with workers(2, None) as pool:
        assert list(run_jobs([partial(os._exit, 1)], pool, "jobs", str)) == [(0, DIED)]


def test_a_dask_cluster_survives_a_killed_worker(command, example, example_path, tmp_path):
    distributed = pytest.importorskip("distributed")
    mark = str(tmp_path / "killed")

    def kills_its_worker_once(p):
        if p.m == 3 and not os.path.exists(mark):
            Path(mark).touch()
            os.kill(os.getpid(), signal.SIGKILL)
            time.sleep(60)
        return True

    lethal = bm.claim("mine", kind="supervised", assumes={"x": kills_its_worker_once})(
        lambda q: q.gap <= q.mi_task
    )
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "threads_per_worker": 1}
    with distributed.LocalCluster(n_workers=2, processes=True, **options) as cluster:
        with workers(1, cluster.scheduler_address) as executor:
            spread = bm.sweep(example, {"m": range(1, 7)}, claims=lethal, executor=executor)
        words = "sweep", example_path, "--over", "m=1:3", "--json"
        remote = command(*words, "--scheduler", cluster.scheduler_address)
    assert os.path.exists(mark)
    assert spread.identical(bm.sweep(example, {"m": range(1, 7)}, claims=lethal))
    assert remote.document == command(*words).document


def test_threads_give_the_serial_results(example):
    """Equal sides are decided in balls, whose precision belongs to the whole process."""
    tie = bm.claim("tie", kind="supervised")(lambda q: np.sqrt(q.mi_meta) ** 2 <= q.mi_meta)
    grid = {"m": range(1, 4), "base.beta": range(1, 17)}
    serial = bm.sweep(example, grid, claims=tie)
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    try:
        with ThreadPoolExecutor(8) as threads:
            threaded = bm.sweep(example, grid, claims=tie, executor=threads)
    finally:
        sys.setswitchinterval(interval)
    assert set(serial["verdict"].values.flat) == {"holds"} and threaded.identical(serial)


@pytest.mark.parametrize("place", ["formula", "assumption", "problem"])
def test_a_change_in_a_late_digit_is_not_resumed(example, tmp_path, place):
    """σ is 1/2 here."""

    def verdict(constant):
        problem, bound, least = example, 0.5, 1
        if place == "formula":
            bound = constant
        elif place == "assumption":
            bound, least = 0, constant
        else:
            problem = example.replace({"loss": [[0, 0.5 / constant], [1, 0]]})
        claim = bm.claim("mine", kind="supervised", assumes={"x": lambda p: p.sigma <= least})
        claims = {"mine": claim(lambda q: q.sigma <= bound)}
        result = running.run_sweep(problem, parse_grid(["m=1"]), claims, Sampling(), None, tmp_path)
        return result.checks("mine")[0].verdict

    expected = ["violated", "not-applicable"] if place == "assumption" else ["holds", "violated"]
    assert [verdict(0.500000000001), verdict(0.499999999999)] == expected


def test_no_point_of_another_release_is_resumed(example, tmp_path, monkeypatch):
    now = journal.record_path(tmp_path, example, {}, Sampling())
    monkeypatch.setattr(journal, "VERSION", "0.1.0")
    assert journal.record_path(tmp_path, example, {}, Sampling()) != now


def test_a_python_problem_resumes_until_its_data_or_its_neighbour_changes(example_path, tmp_path):
    (tmp_path / "problem.py").write_text(f"""
import dataclasses, pathlib, runpy
import scaling
@dataclasses.dataclass
class Settings:
    weight: float
    names: set
SETTINGS = Settings(float(pathlib.Path(__file__).with_name("data").read_text()), set("abcdef"))
coins = runpy.run_path({str(example_path.with_name("coins.py"))!r})["problem"]
loss = coins.loss
problem = coins.replace({{"loss": lambda w, z: scaling.scaled(SETTINGS.weight * loss(w, z))}})
""")

    def record(weight, factor):
        (tmp_path / "data").write_text(weight)
        (tmp_path / "scaling.py").write_text(f"def scaled(x): return {factor} * x")
        return journal.record_path(tmp_path, bm.load(tmp_path / "problem.py"), {}, Sampling())

    first = record("0.5", "1")
    assert record("0.5", "1") == first
    assert first not in (record("0.50000000001", "1"), record("0.5", "0.9999999999"))


@pytest.mark.parametrize("ending", [signal.SIGTERM, signal.SIGKILL, signal.SIGINT])
def test_workers_end_with_the_command(tmp_path, ending):
    (tmp_path / "long.py").write_text("""
import os, signal, time
from bayesmeta.core.parallel import run_jobs, workers
def job():
    os.write(1, b"x")
    time.sleep(40)
if __name__ == "__main__":
    signal.signal(signal.SIGINT, signal.default_int_handler)
    with workers(2, None) as pool:
        list(run_jobs([job, job], pool, "jobs"))
""")
    environment = os.environ | {"PYTHONPATH": str(Path(bm.__file__).parent.parent)}
    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL, "bufsize": 0}
    with subprocess.Popen(
        [sys.executable, tmp_path / "long.py"], env=environment, **streams
    ) as run:
        assert run.stdout.read(1) + run.stdout.read(1) == b"xx"
        run.send_signal(ending)
        # The pipe reaches its end when the last process that shares it has gone.
        assert select.select([run.stdout], [], [], 15)[0] and run.stdout.read() == b""
