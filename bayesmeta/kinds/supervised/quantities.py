"""The names, symbols and meanings of a supervised problem's quantities."""

from collections.abc import Callable
from dataclasses import replace
from typing import Unpack

from bayesmeta.arithmetic.floats import Array
from bayesmeta.core.problem import Problem
from bayesmeta.finite.sampled import SampledQuantities
from bayesmeta.kinds.kind import NONNEGATIVE, Details, HasNumbers, Quantity, by_name, constant
from bayesmeta.kinds.shared import finite_quantities as finite
from bayesmeta.kinds.shared.finite import FiniteQuantities
from bayesmeta.kinds.shared.formulas import with_formulas
from bayesmeta.kinds.shared.learner_keys import is_table
from bayesmeta.kinds.shared.vocabulary import NATS, M, N, shared
from bayesmeta.kinds.supervised.exact import SUPERVISED, SupervisedQuantities
from bayesmeta.kinds.supervised.formulas import of_the_environments, on_a_fresh_task

SupervisedQuantity = Quantity[SupervisedQuantities, SampledQuantities]
_DIFFERENCE: Details = finite.in_differences(SUPERVISED) | {"optional": True}
_ON_REQUEST: Details = {"listed": False, "optional": True}
_size = SUPERVISED.magnitude
_FORMULAS = on_a_fresh_task()
_AT = r"\,|\, \theta, \mu"  # at a fixed θ and task
_FIT, _RISK = (rf"\mathrm{{E}}[\bar{{{risk}}} {_AT}]" for risk in "rR")
_EACH = r"\frac{1}{m}\sum_j "


def _fresh(
    name: str,
    symbol: str,
    meaning: str,
    exact: Callable[[SupervisedQuantities], Array] | None = None,
    **details: Unpack[Details],
) -> SupervisedQuantity:
    defaults: Details = _ON_REQUEST | {"range": NONNEGATIVE, "formula": _FORMULAS[name]}
    return Quantity(name, symbol, meaning, exact, **defaults | details)


def _constant_loss(problem: Problem) -> str | None:
    low, high = SUPERVISED.extremes(problem)
    return "needs a loss that is not constant" if low == high else None


def _not_gibbs(level: str) -> Callable[[Problem], str | None]:
    def missing(problem: Problem) -> str | None:
        learner = getattr(problem, level)
        return f"needs a Gibbs [{level}]" if learner is None or is_table(learner) else None

    return missing


def _beta(level: str, symbol: str) -> Quantity[HasNumbers, object]:
    beta = constant(f"{level}.beta", symbol, f"the key {level}.beta")
    return replace(beta, missing=_not_gibbs(level))


def _times_root_2(solved: FiniteQuantities, root: Array) -> Array:
    return solved.ar.sqrt(solved.ar.lift(2)) * root


_NAMED: dict[str, SupervisedQuantity] = by_name(
    N,
    *finite.central_quantities(SUPERVISED).values(),
    *finite.further_quantities(SUPERVISED).values(),
    M,
    _beta("base", r"\beta"),
    _beta("meta", r"\beta_{\mathrm{meta}}"),
    finite.sigma(SUPERVISED),
    shared("kl_pairs", lambda solved: solved.kl_pairs),
    Quantity(
        "decoupled_var",
        r"\mathrm{E}[\mathrm{Var}(L(W_i, Z') | W_i)]",
        "E Var(L(W_i, Z') | W_i), for an independent test dataset Z'",
        lambda solved: solved.decoupled_var,
        range=NONNEGATIVE,
        scale=lambda p: _size(p) ** 2,
        optional=True,
    ),
    finite.of_subtask(
        "cmi_subtask",
        r"\mathrm{E}\left[\frac{1}{n_t}\sum_i \sqrt{2 I^S(f_i; U_i)}\right]",
        "E (1/n_t) Σ_i √(2 I(f_i; U_i)), with I at each super-sample S",
        lambda solved: _times_root_2(solved, solved.subtask.root_information),
    ),
    finite.of_subtask(
        "cmi_subtask_averaged",
        r"\mathrm{E}\left[\frac{1}{n_t}\sum_i \sqrt{2 I(f_i; U_i | S)}\right]",
        "the same, with I averaged over S before the root",
        lambda solved: _times_root_2(solved, solved.subtask.root_averaged_information),
    ),
    shared("gap_env", lambda solved: solved.gap_env, **_DIFFERENCE),
    Quantity(
        "gap_task",
        r"\mathrm{gap}_{\mathrm{task}}",
        "the training risk on a fresh task − population",
        lambda solved: solved.gap_task,
        **_DIFFERENCE,
    ),
    Quantity(
        "donsker_varadhan",
        r"\max_w \left(\mathrm{E}_{P} L(w, Z) - \log \mathrm{E}_{Q}\, e^{L(w, Z)}\right)",
        "the largest E_P L(w, Z) − log E_Q exp L(w, Z) over hypotheses w",
        lambda solved: solved.donsker_varadhan,
        **_ON_REQUEST | {"scale": lambda p: 1 + _size(p)},
    ),
    Quantity(
        "sample_entropy",
        "H(s)",
        "the entropy of one training sample",
        **NATS | _ON_REQUEST,
    ),
    Quantity(
        "sample_var",
        r"\mathrm{Var}(s)",
        "the variance of one training sample's index",
        **_ON_REQUEST | {"range": NONNEGATIVE},
    ),
    Quantity(
        "gen_meta",
        r"\mathrm{E}[\mathrm{gen}_{\mathrm{meta}}]",
        "the training risk on a fresh task from T − empirical",
        lambda solved: solved.gen_meta,
        **_DIFFERENCE | _ON_REQUEST,
    ),
    Quantity(
        "lautum_meta",
        r"\mathrm{Lt}(\theta; Z_{1:n})",
        "the lautum information D(P_θ ⊗ P_Z ‖ P_θ,Z) of θ and Z_1:n",
        lambda solved: solved.lautum_meta,
        **NATS | _ON_REQUEST,
    ),
    Quantity(
        "root_mi_one_task",
        r"\left[\frac{1}{n}\sum_i \sqrt{I(\theta; Z_i) + D(P_Z \| Q_Z)}\right]",
        "the mean over i of √(I(θ; Z_i) + kl_data)",
        lambda solved: solved.root_mi_one_task,
        **_ON_REQUEST | {"range": NONNEGATIVE},
    ),
    shared("gen", lambda solved: -solved.gap_task, **_ON_REQUEST | _DIFFERENCE),
    _fresh(
        "gen_abs",
        rf"\mathrm{{E}}\left[\left|\mathrm{{E}}[\mathrm{{gen}} {_AT}]\right|\right]",
        "E |E[gen | θ, μ]|: the mean over W and the samples is taken before the absolute value",
        range=lambda p: (0.0, SUPERVISED.differences(p)[1]),
    ),
    _fresh(
        "root_mi_fresh",
        r"\mathrm{E}\left[\sqrt{I^{\theta, \mu}(W; Z)}\right]",
        "E √I(W; Z), with I at each θ and task",
    ),
    _fresh(
        "root_mi_marginal",
        r"\mathrm{E}\left[\sqrt{I^{\mu}(W; Z)}\right]",
        "E √I(W; Z), with I at each task, and θ summed out",
    ),
    _fresh(
        "root_mi_sample",
        rf"\mathrm{{E}}\left[{_EACH}\sqrt{{I^{{\theta, \mu}}(W; S_j)}}\right]",
        "E √I(W; S_j), with I at each θ and task, and the mean over samples j",
    ),
    _fresh(
        "tv_sample",
        rf"\mathrm{{E}}\left[{_EACH}\mathrm{{TV}}(P_{{W|S_j, \theta, \mu}}, "
        r"P_{W|\theta, \mu})\right]",
        "E TV(P_W|S_j, P_W) at each θ and task, over samples j; TV is half the L1 distance",
    ),
    _fresh(
        "root_cmi_dataset",
        r"\mathrm{E}\left[\sqrt{I^{\theta, \mu}(W; B | \tilde{Z})}\right]",
        "E √I(W; B | Z̃) at each θ and task, for m pairs Z̃ and the fair bits B that pick from them",
        lambda solved: solved.paired.root_cmi_dataset,
    ),
    _fresh(
        "root_cmi_sample",
        rf"\mathrm{{E}}\left[{_EACH}\sqrt{{I^{{\tilde{{Z}}, \theta, \mu}}(W; B_j)}}\right]",
        "E √I(W; B_j) at each Z̃, θ and task, over pairs j",
        lambda solved: solved.paired.root_cmi_sample,
    ),
    _fresh(
        "root_cmi_losses",
        rf"\mathrm{{E}}\left[{_EACH}\sqrt{{I^{{\tilde{{Z}}, \theta, \mu}}(\Lambda_j; B_j)}}\right]",
        "E √I(Λ_j; B_j) at each Z̃, θ and task, where Λ_j is W's two losses on pair j",
        lambda solved: solved.paired.root_cmi_losses,
    ),
    _fresh(
        "cmi_losses",
        rf"\left[{_EACH}I(\Lambda_j; B_j | \tilde{{Z}}, \theta, \mu)\right]",
        "I(Λ_j; B_j | Z̃, θ, μ), over pairs j",
        lambda solved: solved.paired.cmi_losses,
        unit="nats",
    ),
    _fresh(
        "lautum_task",
        r"\mathrm{Lt}(W; Z | \theta, \mu)",
        "E D(P_W ⊗ P_Z ‖ P_W,Z) at each θ and task: the lautum information",
        unit="nats",
    ),
    _fresh(
        "kl_prior",
        r"\mathrm{E}\left[D(P_{W|Z, \theta} \| \pi_\theta)\right]",
        "E D(P_W|Z,θ ‖ base.prior[θ])",
        unit="nats",
        missing=_not_gibbs("base"),
    ),
    _fresh(
        "scaled_fit",
        r"\mathrm{E}[\bar{r}]",
        "E r̄: r, with the loss scaled to [0, 1]",
        missing=_constant_loss,
    ),
    _fresh("scaled_risk", r"\mathrm{E}[\bar{R}]", "E R̄: R, likewise", missing=_constant_loss),
    _fresh(
        "kl_risks",
        rf"\mathrm{{E}}\left[d\left({_FIT} \,\|\, {_RISK}\right)\right]",
        "E d(E r̄ ‖ E R̄), the KL divergence of two coins; the inner means are at each θ and task",
        unit="nats",
        missing=_constant_loss,
    ),
    _fresh(
        "kl_risks_midway",
        rf"\mathrm{{E}}\left[d\left({_FIT} \,\|\, "
        rf"\mathrm{{E}}[(\bar{{r}} + \bar{{R}})/2 {_AT}]\right)\right]",
        "E d(E r̄ ‖ E (r̄ + R̄)/2), likewise",
        unit="nats",
        missing=_constant_loss,
    ),
)
QUANTITIES = with_formulas(_NAMED, of_the_environments())
