"""The quantities of a setting, each a sampled Figure that is computed when it is first read."""

import math
from dataclasses import replace
from functools import cache
from typing import NamedTuple

import numpy as np

from bayesmeta.core.arrays import Floats
from bayesmeta.core.diagnostics import Diagnostics
from bayesmeta.core.figure import Figure, certain, sampled
from bayesmeta.core.lazy import lazy
from bayesmeta.core.sampling import Sampling
from bayesmeta.estimators import confidence
from bayesmeta.estimators.bracket import bracket
from bayesmeta.samplers.diagnostics import worst_of
from bayesmeta.samplers.precision import precision
from bayesmeta.simulation import cost, shift
from bayesmeta.simulation.environments import FIXED_HYPOTHESES, Environments
from bayesmeta.simulation.informations import Ends, Informations, Summands
from bayesmeta.simulation.setting import AnyLearner, Setting
from bayesmeta.simulation.task_divergence import task_divergence
from bayesmeta.simulation.training import Training

META_SHARE = 0.2  # of the error rate, for the limit on mi_meta inside another figure


class Chains(NamedTuple):
    """The chains that a figure assumes to have mixed, if there are any."""

    diagnostics: Diagnostics
    draws: dict[str, Floats] | None


class Simulation:
    """Every figure has the confidence of `sampling`, and is the same whatever else was read."""

    def __init__(self, setting: Setting, sampling: Sampling) -> None:
        self.setting, self.sampling = setting, sampling
        self._environments = Environments(setting, sampling.seed)
        self.training = Training(self._environments, sampling.draws)
        self._informations = Informations(self.training)
        self._survey = cache(self._environments.survey)
        self._surveyed_risks = cache(self._survey_risks)
        self._has_rare_datasets = cache(self._find_rare_datasets)

    @lazy
    @precision()
    def empirical(self) -> Figure:
        return self._risk("empirical", self.training.risks.empirical, [("train", 1)])

    @lazy
    @precision()
    def population(self) -> Figure:
        return self._risk("population", self.training.risks.population, [("test", 1)])

    @lazy
    @precision()
    def gap(self) -> Figure:
        gaps = self.training.risks.empirical - self.training.risks.population
        return self._risk("gap", gaps, [("train", 1), ("test", -1)])

    @lazy
    @precision()
    def gap_env(self) -> Figure:
        risks = self.training.risks
        return self._risk("gap_env", risks.empirical - risks.adapted, [("train", 1), ("test", -1)])

    @lazy
    @precision()
    def gen(self) -> Figure:
        risks = self.training.risks
        return self._risk("gen", risks.population - risks.adapted, [("test", 1), ("test", -1)])

    @lazy
    @precision()
    def kl_tasks(self) -> Figure:
        if self.setting.test is self.setting.train:
            return self._certain(0.0)
        _ = self._environments.prior_draws  # tries every program
        return task_divergence(self._environments, self.sampling)

    @lazy
    @precision()
    def kl_data(self) -> Figure:
        if self.setting.test is self.setting.train:
            return self._certain(0.0)
        # No learner runs here, so only the size of a dataset limits the draws.
        draws = cost.count_datasets(self.setting, self.sampling.draws)
        lower = shift.contrast(self._environments, draws, lambda summary: summary.features)
        upper, reason = shift.data_above(self._environments, draws)
        ends = Ends(lower, upper)
        return self._bracket(ends, self.sampling.alpha, draws, Chains(Diagnostics(), None), reason)

    @lazy
    @precision()
    def mi_meta(self) -> Figure:
        if _blind(self.setting.meta):
            return self._certain(0.0)
        if reason := self._unreadable(base=False):
            return self._unbounded(reason)
        return self._between(self._informations.meta, base=False)

    @lazy
    @precision()
    def mi_task(self) -> Figure:
        """I(W_i; Z_i | θ) = I(θ, W_i; Z_i) − I(θ; Z_i), and the last is at most mi_meta / n.

        Where mi_meta is the larger that says little, but a contrast among the tasks does.
        """
        if _blind(self.setting.base):
            return self._certain(0.0)
        if reason := self._unreadable(base=True):
            return self._unbounded(reason)
        (lower, upper), meta = self._informations.task, self.setting.meta
        is_limited = self._meta_limit < math.inf
        lower = _mapped(lower, 1, -self._meta_limit / self.setting.n) if is_limited else {}
        if self.setting.n > 1 and meta and not (meta.minds_order or meta.is_blind):
            lower["contrast among tasks"] = self._informations.among_tasks
        return self._between(Ends(lower, upper), share=1 - META_SHARE)

    @lazy
    @precision()
    def mi_joint(self) -> Figure:
        """n I(θ, W_i; Z_i) ≤ mi_joint ≤ mi_meta + n mi_task, as the datasets are independent."""
        if _blind(self.setting.base):
            return self.mi_meta
        if reason := self._unreadable(base=True):
            return self._unbounded(reason)
        n, (lower, upper) = self.setting.n, self._informations.task
        lower = _mapped(lower, n, 0)
        upper = _mapped(upper, n, self._meta_limit) if self._meta_limit < math.inf else {}
        if n > 1 and self.setting.meta is not None:
            lower["joint normal scores"] = self._informations.joint_scores
        return self._between(Ends(lower, upper), share=1 - META_SHARE)

    @lazy
    @precision()
    def mi_task_fresh(self) -> Figure:
        if _blind(self.setting.base):
            return self._certain(0.0)
        if reason := self._unreadable(base=True):
            return self._unbounded(reason)
        return self._between(self._informations.fresh)

    @lazy
    def _meta_limit(self) -> float:
        if _blind(self.setting.meta):
            return 0.0
        if not self._informations.meta.upper:
            return math.inf
        return self._between(
            Ends({}, self._informations.meta.upper), share=META_SHARE, base=False
        ).high

    def _learners(self, *, base: bool) -> dict[str, AnyLearner]:
        found = {"base": self.setting.base if base else None, "meta": self.setting.meta}
        return {f"{level}.learner": x for level, x in found.items() if x is not None}

    def _unreadable(self, *, base: bool) -> str | None:
        causes = {key: cost.unreadable(x) for key, x in self._learners(base=base).items()}
        return next((f"{key} {cause}" for key, cause in causes.items() if cause), None)

    def _why_open(self, *, base: bool) -> str:
        """Why an end of an information has no bound."""
        for key, learner in self._learners(base=base).items():
            if learner.no_density:
                return f"{key} has no density to bound this end with: {learner.no_density}"
        return "this end needs an upper limit of mi_meta, which has none"

    def _unbounded(self, reason: str) -> Figure:
        return replace(self._certain(0.0), high=math.inf, reason=reason)

    def _certain(self, value: float) -> Figure:
        """A figure that follows from the form of the problem. Its programs are still tried."""
        _ = self._environments.prior_draws
        return certain(value, self.sampling.confidence)

    def _risk(self, name: str, values: Floats, signs: list[tuple[str, int]]) -> Figure:
        """The mean of a sum of risks, each with its environment and its sign."""
        alpha, reason = self.sampling.alpha / 2, None
        if (loss_range := self.setting.loss_range) is not None:
            span = len(signs) * (loss_range[1] - loss_range[0])
            low, high = confidence.limits(values, alpha, span)
        else:
            low, high, reason = confidence.unbounded_limits(values, alpha)
            for environment, sign in signs:
                risks = [sign * row for row in self._surveyed_risks(environment)]
                low -= max(confidence.missed_margin(-row, alpha, len(values)) for row in risks)
                high += max(confidence.missed_margin(row, alpha, len(values)) for row in risks)
            if math.isinf(high - low):
                cause = reason or "the loss has so heavy a tail that it may have no mean"
                reason = f"{cause}; set loss_range if the loss is bounded"
        chains = self.chains(base=True)
        return sampled(
            float(values.mean()),
            low,
            high,
            confidence=self.sampling.confidence,
            draws=chains.draws or {name: values},
            diagnostics=replace(chains.diagnostics, draws=len(values)),
            reason=reason,
        )

    def _survey_risks(self, environment: str) -> list[Floats]:
        """Longer samples of risks: of fixed hypotheses, which show rare data, and if it is cheap
        of the learner's own, which show rare hypotheses too."""
        draws = self.training.draws
        risks = list(self._survey(environment, draws)[-FIXED_HYPOTHESES:])
        if count := cost.count_surveyed_runs(self.setting, draws):
            risks.append(self.training.survey(environment, count))
        return risks

    def _between(self, ends: Ends, share: float = 1.0, *, base: bool = True) -> Figure:
        if not (ends.lower or ends.upper):
            return self._unbounded(self._why_open(base=base))
        alpha, draws = share * self.sampling.alpha, self.training.draws
        return self._bracket(ends, alpha, draws, self.chains(base=base), self._why_open(base=base))

    def _bracket(self, ends: Ends, alpha: float, draws: int, chains: Chains, reason: str) -> Figure:
        # A case too rare to have been drawn adds nothing to the spread, but may add to the mean:
        # a nat for each, or all that it takes to name it if the data are known to have such cases.
        size = math.log(draws) if self._has_rare_datasets(draws) else 1.0
        figure = bracket(
            *ends,
            confidence=1 - alpha,
            least_margin=confidence.rare_event_allowance(alpha, draws, size),
            diagnostics=replace(chains.diagnostics, draws=draws),
            draws=chains.draws,
            reason=reason,
        )
        return replace(figure, confidence=self.sampling.confidence)

    def _find_rare_datasets(self, draws: int) -> bool:
        """Whether some datasets stand far out, and are so rare that the draws could miss them."""
        names = ["train"] if self.setting.test is self.setting.train else ["train", "test"]
        return any(
            np.ptp(features, axis=1).max() == 0
            or any(
                confidence.missed_margin(side, self.sampling.alpha, draws)
                for row in features
                for side in (row, -row)
            )
            for features in (self._survey(name, draws) for name in names)
        )

    def chains(self, *, base: bool) -> Chains:
        training = self.training
        levels = {"theta": training.meta_mixing, "w": training.base.mixing if base else None}
        mixings = {name: mixing for name, mixing in levels.items() if mixing}
        found = worst_of(mixing.diagnostics for mixing in mixings.values())
        if training.meta_failure:
            found = replace(found, failures=(*found.failures, training.meta_failure))
        return Chains(found, {name: mixing.chains for name, mixing in mixings.items()} or None)


def _blind(learner: AnyLearner | None) -> bool:
    """Whether its output is independent of the data."""
    return learner is None or learner.is_blind


def _mapped(summands: Summands, factor: float, shift: float) -> Summands:
    return {name: factor * np.asarray(values, float) + shift for name, values in summands.items()}
