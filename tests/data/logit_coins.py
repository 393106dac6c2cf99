"""Coins with the programs and sizes of the kind's own strategy, whose compilations they share."""

from jax.tree_util import Partial

import bayesmeta as bm
from bayesmeta.kinds.generative import strategy

problem = bm.load(
    {
        "kind": "generative",
        "n": 2,
        "m": strategy.SAMPLES,
        "train": Partial(strategy.coin, 1.0, 1.0),
        "test": Partial(strategy.coin, -0.5, 1.5),
        "sample": Partial(strategy.flip),
        "loss": Partial(strategy.squared_error, 1.0),
        "loss_range": [0, 1],
        "base": {"prior": Partial(strategy.normal, 1.0), "beta": 20},
        "meta": {
            "learner": "sgld",
            "prior": Partial(strategy.normal, 1.0),
            "beta": 150,
            "steps": strategy.STEPS,
            "step_size": 0.05,
            "inner_draws": strategy.INNER_DRAWS,
        },
    }
)
