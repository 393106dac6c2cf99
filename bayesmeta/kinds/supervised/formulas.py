"""The named scalars of a supervised problem, written out."""

from collections.abc import Callable
from typing import Any

import numpy as np

from bayesmeta.formula.learner_names import two_levels
from bayesmeta.formula.operators import KL, TV, E, H, I, Var, greatest, kl, law, least, mean
from bayesmeta.formula.scopes import counting_variables
from bayesmeta.formula.tree import Term
from bayesmeta.kinds.shared.formulas import of_samples


def of_the_environments() -> dict[str, Term]:
    q: Any = two_levels()
    meta, theta, outputs = q["meta"], q["theta"], q["W"]
    with counting_variables():
        seen, task = q["new_task"](q["train"]), q["new_task"](q["test"])

    def variational(w: Term) -> Any:
        return E(seen.empirical_risk(w)) - np.log(E(np.exp(task.empirical_risk(w))))

    def about_one_task(i: Term) -> Any:
        return np.sqrt(I(theta, q["Z"][i]) + KL(meta.data, meta.target))

    def spread(i: Term) -> Term:
        return E(Var(task.empirical_risk(outputs[i]), at=outputs[i]))

    return {
        "gen_meta": E(meta.gen),
        **of_samples(),
        "gap_task": E(meta.target_risk(theta) - q["meta_risk"](theta)),
        "kl_pairs": E(KL(seen.data, task.data)),
        "decoupled_var": mean(spread, meta.m),
        "donsker_varadhan": greatest(variational, task.hypotheses),
        "sample_entropy": H(seen.S[0]),
        "sample_var": Var(seen.S[0]),
        "lautum_meta": E(KL(law(theta), meta.posterior)),
        "root_mi_one_task": mean(about_one_task, meta.m),
    }


def on_a_fresh_task() -> dict[str, Term]:
    """Most are taken at a fixed θ and task, where the base learner is a plain learner on m
    samples, and are then averaged over the trained θ and the test environment."""
    q: Any = two_levels()
    with counting_variables():
        task = q["new_task"](q["test"])
    W, S, U, pairs, fixed = task.W, task.S, task.U, task.pairs, [q["theta"], task.tau]

    def each(term: Callable[[Term], Term]) -> Term:
        return mean(lambda j: term(j), task.m)

    def mean_root(x: Any) -> Term:
        return E(np.sqrt(x))

    lowest = least(lambda w: least(lambda s: task.loss(w, s), task.symbols), task.hypotheses)
    fit, risk = ((x - lowest) / (2 * task.sigma) for x in (task.empirical_risk(W), task.risk(W)))
    return {
        "gen_abs": E(abs(E(task.gen, at=fixed))),
        "root_mi_fresh": mean_root(I(W, S, at=fixed)),
        "root_mi_marginal": mean_root(I(W, S, at=task.tau)),
        "root_mi_sample": each(lambda j: mean_root(I(W, S[j], at=fixed))),
        "tv_sample": each(lambda j: E(TV(law(W, at=[S[j], fixed]), law(W, at=fixed)))),
        "root_cmi_dataset": mean_root(I(W, U, given=pairs, at=fixed)),
        "root_cmi_sample": each(lambda j: mean_root(I(W, U[j], at=[pairs, fixed]))),
        "root_cmi_losses": each(
            lambda j: mean_root(I(task.loss(W, pairs[j]), U[j], at=[pairs, fixed]))
        ),
        "cmi_losses": each(lambda j: I(task.loss(W, pairs[j]), U[j], given=[pairs, fixed])),
        "lautum_task": E(KL(law(W, at=fixed), task.posterior)),
        "kl_prior": E(KL(task.posterior, task.prior)),
        "scaled_fit": E(fit),
        "scaled_risk": E(risk),
        "kl_risks": E(kl(E(fit, at=fixed), E(risk, at=fixed))),
        "kl_risks_midway": E(kl(E(fit, at=fixed), E((fit + risk) / 2, at=fixed))),
    }
