"""The central scalars, written out. Each keeps its own rule, which reaches much further."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cache
from typing import Any

from bayesmeta.formula.learner_names import training_tasks, two_levels
from bayesmeta.formula.operators import KL, E, I, mean
from bayesmeta.formula.scopes import counting_variables
from bayesmeta.formula.tree import Term
from bayesmeta.kinds.kind import Exact, Quantity, Sampled


@cache
def of_any_finite_kind() -> Mapping[str, Term]:
    q: Any = two_levels()
    meta, theta, training = q["meta"], q["theta"], q["training"]
    with counting_variables():
        task = q["new_task"](q["test"])
    return {
        "empirical": E(meta.empirical_risk(theta)),
        "population": E(q["meta_risk"](theta)),
        "gap": E(meta.empirical_risk(theta) - q["meta_risk"](theta)),
        "kl_tasks": KL(q["train"], q["test"]),
        "kl_data": KL(meta.data, meta.target),
        "mi_meta": I(theta, q["Z"]),
        "mi_meta_tasks": I(theta, training_tasks()),
        "mi_joint": I([theta, q["W"]], q["Z"]),
        "mi_task": mean(lambda i: I(training[i].W, q["Z"][i], given=theta), meta.m),
        "mi_task_fresh": I(task.W, task.S, given=[theta, task.tau]),
        "decoupled": mean(lambda i: E(task.risk(training[i].W)), meta.m),
    }


@cache
def of_samples() -> Mapping[str, Term]:
    """The two parts of the gap, where the base learner has a training risk."""
    q: Any = two_levels()
    meta, theta = q["meta"], q["theta"]
    with counting_variables():
        task = q["new_task"](q["test"])
    return {"gap_env": E(meta.empirical_risk(theta) - meta.target_risk(theta)), "gen": E(task.gen)}


def with_formulas(
    quantities: Mapping[str, Quantity[Exact, Sampled]], formulas: Mapping[str, Term]
) -> dict[str, Quantity[Exact, Sampled]]:
    return {
        name: replace(quantity, formula=formulas.get(name, quantity.formula))
        for name, quantity in quantities.items()
    }
