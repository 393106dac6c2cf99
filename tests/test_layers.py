"""Imports run one way, heavy libraries load on first use, and the public names are fixed."""

import ast
import subprocess
import sys
from pathlib import Path

import bayesmeta as bm

PACKAGE = Path(bm.__file__).parent
BELOW = {
    "core": set(),
    "samplers": {"core"},
    "sites": {"core", "samplers"},
    "engine": {"core", "samplers", "sites"},
    "kinds": {"core", "samplers", "sites", "engine"},
    "theory": {"core", "kinds"},
    "checking": {"core", "samplers", "sites", "engine", "kinds", "theory"},
    "report": {"core", "kinds", "theory", "checking"},
}


def test_imports_run_one_way_and_only_the_top_layer_prints():
    assert {path.parent.name for path in PACKAGE.glob("*/__init__.py")} == set(BELOW)
    for layer, allowed in BELOW.items():
        for path in (PACKAGE / layer).rglob("*.py"):
            for node in ast.walk(ast.parse(path.read_text())):
                names = [node.module or ""] if isinstance(node, ast.ImportFrom) else []
                names += (
                    [alias.name for alias in node.names] if isinstance(node, ast.Import) else []
                )
                for package, *inside in (name.split(".") for name in names):
                    assert package != "bayesmeta" or inside[0] in {layer, *allowed}, path
                assert layer == "report" or getattr(node, "id", None) != "print", path


def test_exact_work_loads_no_heavy_library(example_path):
    program = f"""
import sys, bayesmeta as bm, bayesmeta.cli
bm.quantities(bm.load({str(example_path)!r}))
bm.claims()
print(*{{'jax', 'flint', 'scipy', 'xarray', 'matplotlib', 'hypothesis'}} & set(sys.modules))
"""
    done = subprocess.run(
        [sys.executable, "-c", program], capture_output=True, text=True, check=True
    )
    assert done.stdout.split() == []


def test_the_public_names():
    classes = {"Problem", "Figure", "Claim", "Check", "Verification", "InputError"}
    functions = {"load", "quantities", "sweep", "check", "claim", "claims", "problems", "verify"}
    functions |= {"assert_claim", "mutual_information", "kl_divergence", "gibbs", "sgld", "sample"}
    assert set(bm.__all__) == classes | functions
    assert all(callable(getattr(bm, name)) for name in bm.__all__)
