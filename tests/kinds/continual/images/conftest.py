import numpy as np
import pytest

import bayesmeta as bm


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("BAYESMETA_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture
def shallow(monkeypatch):
    """Two blocks in place of four, which halves the time to compile."""
    monkeypatch.setattr("bayesmeta.kinds.continual.images.network.BLOCKS", 2)


@pytest.fixture(scope="session")
def folder(tmp_path_factory):
    """Two sources of 6 classes of 8 images. A class is a pattern of squares, under noise."""
    folder = tmp_path_factory.mktemp("images")
    for seed, name in enumerate(["first", "second"]):
        rng = np.random.default_rng(seed)
        labels = np.repeat(np.arange(6), 8)
        patterns = np.kron(rng.random((6, 4, 4)) < 0.5, np.ones((4, 4)))
        images = 0.6 * patterns[labels] + 0.4 * rng.random((48, 16, 16))
        np.savez(folder / f"{name}.npz", images=images, labels=labels)
    return folder


@pytest.fixture(scope="session")
def problem(folder):
    """DCML on those sources. Its batches all have one shape, so little is compiled."""
    environments = [
        {"source": "npz", "name": name, "weight": 0.5, "path": str(folder / f"{name}.npz")}
        for name in ["first", "second"]
    ]
    task = {"ways": 3, "shots": 3, "queries": 3, "size": 16}
    descent = {"learner": "sgd", "steps": 3, "batch": "full", "output": "last", "step_size": 0.2}
    return bm.load(
        {
            "kind": "continual",
            "tasks": 10,
            "runs": 3,
            "stream": {"type": "images", **task, "p": 0.5, "environments": environments},
            "network": {"channels": 4},
            "pretrain": {"classes": 4, "steps": 5, "rate": 0.01},
            "base": {**descent, "lipschitz": 10, "growth": 4},
            "meta": {"learner": "dcml", "beta": 6, "eps0": 1, "diameter": 100, "hop": 0.1},
            "detector": {"type": "window", "size": 3},
        }
    )
