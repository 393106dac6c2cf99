"""The names, symbols and meanings of the quantities that several kinds share."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, Protocol, TypeVar, Unpack

from bayesmeta.arithmetic.floats import Scalar
from bayesmeta.core.figure import Figure
from bayesmeta.kinds.kind import NONNEGATIVE, Details, Exact, Quantity, Sampled, by_name, constant

N = constant("n", "n", "the number of training tasks")
M = constant("m", "m", "the number of samples of each task")
NATS: Details = {"range": NONNEGATIVE, "unit": "nats"}  # of an information or a divergence

_SHARED: dict[str, Quantity[object, object]] = by_name(
    Quantity("empirical", r"\mathrm{empirical}", "E L_{Z_1:n}(θ), the empirical meta-risk"),
    Quantity("population", r"\mathrm{population}", "E L_U(θ), the risk on test tasks"),
    Quantity("gap", r"\mathrm{gap}", "empirical − population"),
    Quantity(
        "gap_env",
        r"\mathrm{gap}_{\mathrm{env}}",
        "empirical − the training risk on a fresh task from U",
    ),
    Quantity(
        "gen",
        r"\mathrm{E}[\mathrm{gen}]",
        "E gen, where gen = R − r is true minus training risk on a fresh task; −gap_task",
    ),
    Quantity("kl_tasks", r"D(\mathcal{T} \| \mathcal{U})", "D(T ‖ U), for one task", **NATS),
    Quantity("kl_data", r"D(P_Z \| Q_Z)", "D(P_Z ‖ Q_Z), for one task's dataset", **NATS),
    Quantity("mi_meta", r"I(\theta; Z_{1:n})", "I(θ; Z_1:n)", **NATS),
    Quantity(
        "mi_task",
        r"I(W_i; Z_i | \theta)",
        "I(W_i; Z_i | θ), the mean over training tasks",
        **NATS,
    ),
    Quantity("mi_joint", r"I(\theta, W_{1:n}; Z_{1:n})", "I(θ, W_1:n; Z_1:n)", **NATS),
    Quantity(
        "mi_task_fresh",
        r"I(W; Z | \theta, \mu)",
        "I(W; Z | θ, μ), on a fresh task μ ~ U",
        **NATS,
    ),
    Quantity("sigma", r"\sigma", "half the range of the loss", range=NONNEGATIVE),
    Quantity(
        "decoupled",
        r"\mathrm{Term\,(2)}",
        "the mean score of a trained W_i on an independent test dataset",
        optional=True,
    ),
    Quantity(
        "kl_pairs",
        r"\mathrm{E}[D(\tau \| \mu)]",
        "E D(τ ‖ μ) for one sample, with τ ~ T and μ ~ U independent",
        **NATS | {"optional": True},
    ),
    Quantity(
        "kl_joint",
        r"D(P_{\theta, W, Z} \| P_{\theta, W} \otimes Q_{Z_{1:n}})",
        "D(P_{θ,W,Z} ‖ P_{θ,W} ⊗ Q_Zⁿ)",
        **NATS | {"optional": True},
    ),
    Quantity("mi_meta_tasks", r"I(\theta; \tau_{1:n})", "I(θ; τ_1:n)", **NATS | {"optional": True}),
)


def shared(
    name: str,
    exact: Callable[[Exact], Scalar | Figure] | None = None,
    sampled: Callable[[Sampled], Figure] | None = None,
    **details: Unpack[Details],
) -> Quantity[Exact, Sampled]:
    """A shared quantity, with one kind's rules."""
    return replace(_SHARED[name], exact=exact, sampled=sampled, **details)


Value = TypeVar("Value", covariant=True)


class Central(Protocol[Value]):
    """The quantities of the two-level problem itself, as scalars or as sampled figures."""

    @property
    def empirical(self) -> Value: ...
    @property
    def population(self) -> Value: ...
    @property
    def gap(self) -> Value: ...
    @property
    def kl_tasks(self) -> Value: ...
    @property
    def kl_data(self) -> Value: ...
    @property
    def mi_meta(self) -> Value: ...
    @property
    def mi_task(self) -> Value: ...
    @property
    def mi_joint(self) -> Value: ...
    @property
    def mi_task_fresh(self) -> Value: ...


def central(**details: Details) -> dict[str, Quantity[Central[Scalar], Central[Figure]]]:
    """Those quantities with both rules, and with any details given under their names."""

    def of(
        name: str, rule: Callable[[Central[Any]], Any]
    ) -> Quantity[Central[Scalar], Central[Figure]]:
        return shared(name, rule, rule, **details.get(name, {}))

    return by_name(
        of("empirical", lambda found: found.empirical),
        of("population", lambda found: found.population),
        of("gap", lambda found: found.gap),
        of("kl_tasks", lambda found: found.kl_tasks),
        of("kl_data", lambda found: found.kl_data),
        of("mi_meta", lambda found: found.mi_meta),
        of("mi_task", lambda found: found.mi_task),
        of("mi_joint", lambda found: found.mi_joint),
        of("mi_task_fresh", lambda found: found.mi_task_fresh),
    )
