import json
import os
import subprocess
import sys
import tempfile

import pytest

import bayesmeta as bm
from bayesmeta import cli
from tests.common import EXAMPLES, ROOT


@pytest.fixture(scope="session", autouse=True)
def private_cache():
    """Tests neither read nor fill the user's cache."""
    with tempfile.TemporaryDirectory() as folder, pytest.MonkeyPatch.context() as patch:
        patch.setenv("BAYESMETA_CACHE", folder)
        yield


@pytest.fixture
def quick_compiles():
    """For tests whose programs take far longer to optimise than to run."""
    import jax

    before = jax.config.read("jax_disable_most_optimizations")
    jax.config.update("jax_disable_most_optimizations", True)
    yield
    jax.config.update("jax_disable_most_optimizations", before)


@pytest.fixture
def float64():
    import jax

    with jax.enable_x64(True):
        yield


@pytest.fixture
def example_path():
    return EXAMPLES / "two-coins.toml"


@pytest.fixture
def example(example_path):
    return bm.load(example_path)


def with_document(done):
    """With --json, the result of a command has the `document`."""
    assert "Traceback" not in done.stderr, done.stderr
    if "--json" in done.args and done.returncode < 2:
        done.document = json.loads(done.stdout, parse_constant=pytest.fail)
        assert done.document["format"] == 1
    return done


@pytest.fixture
def command(tmp_path, monkeypatch, capsys):
    """Runs `bayesmeta` in a scratch folder, and in this process, to spare the imports."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("JAX_COMPILATION_CACHE_DIR", "")

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", words := ["bayesmeta", *map(str, arguments)])
        with pytest.raises(SystemExit) as ending:
            cli.main()
        done = subprocess.CompletedProcess(words, ending.value.code or 0, *capsys.readouterr())
        return with_document(done)

    return run


@pytest.fixture
def fresh_command(tmp_path):
    """As `command`, in a new process, where nothing has been imported before."""

    def run(*arguments):
        words = [sys.executable, "-m", "bayesmeta", *map(str, arguments)]
        environment = os.environ | {"PYTHONPATH": str(ROOT)}
        return with_document(
            subprocess.run(words, cwd=tmp_path, env=environment, capture_output=True, text=True)
        )

    return run
