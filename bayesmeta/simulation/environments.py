"""The environments of a setting, seeded: their datasets, and the losses of hypotheses on them."""

from dataclasses import dataclass
from functools import cached_property, partial
from typing import NamedTuple

import jax
import numpy as np
from jax import Array

from bayesmeta.core.arrays import Floats, Integers
from bayesmeta.core.errors import InputError
from bayesmeta.samplers.chain import PyTree
from bayesmeta.samplers.chunks import in_chunks, named_key, take
from bayesmeta.samplers.jitting import QUICK, jit
from bayesmeta.simulation import cost
from bayesmeta.simulation.datasets import DatasetSource, FeatureMap, choose_features, features
from bayesmeta.simulation.learners import functions
from bayesmeta.simulation.learners.functions import FunctionLearner
from bayesmeta.simulation.learners.priors import draw_coordinates
from bayesmeta.simulation.learners.protocol import Case
from bayesmeta.simulation.setting import MeanLoss, Setting

FIXED_HYPOTHESES = 8  # hypotheses whose risks are features
RANGE_TOLERANCE = 1e-6  # relative, for a loss in float32


class DatasetSummary(NamedTuple):
    """What the estimators read of datasets. The last axis of each is flat."""

    features: Floats
    task: Floats
    task_scores: Floats
    sample_scores: Floats


class PriorDraws(NamedTuple):
    """Thetas from before any learning, each with a hypothesis from its prior. A learner
    that is a function has no prior, so its own outputs stand in."""

    thetas: PyTree
    x: Floats


@dataclass(frozen=True)
class Environments:
    setting: Setting
    seed: int

    @cached_property
    def group(self) -> int:
        return cost.base_level(self.setting).group

    @cached_property
    def width(self) -> int:
        """Of a chunk of datasets, or of losses on them."""
        level = cost.base_level(self.setting)
        return max(level.group, level.width)

    def key(self, name: str) -> Array:
        return named_key(jax.random.key(np.uint32(self.seed)), name)

    def source(self, environment: str, purpose: str, per_task: int = 1) -> DatasetSource:
        """Datasets of "train" or "test", independent of those for any other purpose."""
        setting, key = self.setting, self.key(f"{purpose} from {environment}")
        program = getattr(setting, environment)
        return DatasetSource(
            environment, program, setting.sample, setting.m, (key, key), self.width, per_task
        )

    def thetas(self, x: Floats) -> PyTree:
        """The values of these coordinates of theta. Without a meta-learner, theta is 0."""
        if (meta := self.setting.meta) is None:
            return np.zeros(len(x))
        return in_chunks(lambda rows: meta.values(x[rows], None, "meta"), len(x), self.width)

    def risks(self, x: Floats, thetas: PyTree, samples: PyTree) -> Floats:
        """L(w, Z) for one chunk."""
        return self.losses(self.setting.base.values(x, thetas, "base"), samples).mean(axis=1)

    def losses(self, w: PyTree, samples: PyTree) -> Floats:
        """[row, sample], for one chunk. Refuses a loss that is NaN or outside its range."""
        losses = np.asarray(_losses(self.setting.loss, w, samples), float)
        if not np.isfinite(losses).all():
            seen = "NaN" if np.isnan(losses).any() else "an infinite value"
            raise InputError(
                f"loss: it returned {seen}, on a hypothesis and a sample that were drawn"
            )
        if self.setting.loss_range is not None:
            low, high = self.setting.loss_range
            excess = np.maximum(low - losses, losses - high)
            if excess.max() > RANGE_TOLERANCE * max(abs(low), abs(high)):
                raise InputError(
                    f"loss: it returned {losses.flat[excess.argmax()]:.7g}, which is outside "
                    f"loss_range = [{low:g}, {high:g}]"
                )
            losses = np.clip(losses, low, high)
        return losses

    @cached_property
    def prior_draws(self) -> PriorDraws:
        """A group of them. Every program is tried here, so that its faults come first."""
        base, rows = self.setting.base, np.arange(self.group, dtype=np.int32)
        datasets = [self.source(name, "anchors")(rows).samples for name in ("train", "test")]
        thetas, key = self.thetas(self._first_thetas(rows)), self.key("anchors")
        if isinstance(base, FunctionLearner):
            trainer = functions.trainer(base, cost.base_level(self.setting).width, "base")
            x = trainer.run(key, partial(take, (thetas, datasets[0])), rows, "base learner").x
        else:
            x = np.asarray(draw_coordinates(key, rows, base.prior, thetas))
        for samples in datasets:
            self.risks(x, thetas, samples)
        here, there = (
            jax.tree.leaves(base.values(x, take(thetas, order), "base"))
            for order in (rows, np.roll(rows, 1))
        )
        if not all(map(np.array_equal, here, there)):
            raise InputError("base.prior: its support moves with theta; only its density may")
        return PriorDraws(thetas, x)

    def _first_thetas(self, rows: Integers) -> Floats:
        """Coordinates from the meta-learner's prior and start, or a function's outputs."""
        meta, n, key = self.setting.meta, self.setting.n, self.key("anchor thetas")
        if meta is None:
            return np.zeros((len(rows), 0))
        if isinstance(meta, FunctionLearner):
            source, level = self.source("train", "anchors"), cost.meta_level(self.setting, meta)

            def cases(rows: Integers) -> Case:
                return None, source(rows[:, None] * n + np.arange(n)).samples

            trainer = functions.trainer(meta, level.width, "meta")
            return trainer.run(key, cases, level.group, "meta-learner").x[rows % level.group]
        x = np.array(draw_coordinates(key, rows, meta.prior, None))
        if meta.start is not None:
            x[::2] = meta.start
        return x

    @cached_property
    def _feature_map(self) -> FeatureMap:
        thetas, x = self.prior_draws
        w = self.setting.base.values(x, thetas, "base")
        samples = self.source("train", "anchors")(np.arange(self.group)).samples
        hypotheses = take(w, np.arange(FIXED_HYPOTHESES) % self.group)
        return choose_features(np.random.default_rng(self.seed), samples, hypotheses)

    def survey(self, environment: str, draws: int) -> Floats:
        """[feature, dataset], for many more datasets than `draws`, to find what those could miss.

        The last FIXED_HYPOTHESES features are risks.
        """
        count = cost.count_survey(self.setting, draws)
        return self.summaries(self.source(environment, "survey"), count).features.T

    def summaries(self, source: DatasetSource, count: int) -> DatasetSummary:
        def piece(rows: Integers) -> DatasetSummary:
            samples, *rest = source(rows)
            found = features(self._feature_map, self.setting.loss, samples)
            return DatasetSummary._make([found, *rest])

        found = in_chunks(piece, count, self.width, "summarising datasets")
        # One wild value must not overflow a fit. Any function of the data is still a feature.
        return found._replace(features=np.clip(found.features, -1e15, 1e15))


@jit(QUICK)
def _losses(loss: MeanLoss, w: PyTree, samples: PyTree) -> Array:
    return jax.vmap(loss.losses)(w, samples)
