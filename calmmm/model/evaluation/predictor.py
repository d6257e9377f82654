"""The KPI that each draw predicts in each cell of a table."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from calmmm.data.dataset import Data
from calmmm.model.evaluation.batches import Batch
from calmmm.model.evaluation.hidden import given_seen
from calmmm.model.evaluation.kernels import Inputs, Kernels
from calmmm.model.evaluation.sample import Sample
from calmmm.model.terms import recorded_plan


@dataclass(frozen=True, eq=False)
class Predictor:
    """Arrays are by draw, date and geo, on the scale of effects: the KPI after its link."""

    sample: Sample

    def effects(self, batch: Batch) -> tuple[np.ndarray, np.ndarray]:
        """Each channel's effect, by draw, date, channel and geo. Then the sum of all effects."""
        rest = {name: batch[name] for name in ("effect", "intercept")}
        rest["series"] = self.series(batch, self.cycle_names) + self.level(batch)
        if "stand_in" in batch:
            misses = self.sample.terms["misses"].to_numpy()[batch["stand_in"]]
            rest["strays"] = np.where(self.sample.terms["is_unknown"], misses, 0)
        effects, linear = self._expect(batch, rest)
        if not self.sample.doubted_channels:
            return effects, linear
        # The demand that spend followed is baseline, so it comes whatever the plan.
        usual = effects if self.sample.usual is None else self._expect_as_usual(batch, rest)[0]
        demand_per_effect = 1 / batch["causal_share"] - 1
        return effects, linear + (demand_per_effect[:, None, None] @ usual)[:, :, 0]

    def linear(self, batch: Batch) -> np.ndarray:
        return self.effects(batch)[1]

    def expect(self, batch: Batch) -> np.ndarray:
        """The KPI itself, without noise."""
        return self.sample.link.to_kpi(self.linear(batch))

    def simulate(self, batch: Batch) -> np.ndarray:
        """The KPI itself, noise included."""
        return self.sample.link.to_kpi(self.linear(batch) + self.noise(batch))

    @property
    def cycle_names(self) -> list[str]:
        return [cycle.name for cycle in self.sample.baseline.cycles]

    def series(self, batch: Batch, names: Iterable[str]) -> np.ndarray:
        """By draw and date, on the scaled KPI: the sum of those that the draws have."""
        return sum((batch[name] for name in names if name in batch), np.zeros_like(batch["trend"]))

    def level(self, batch: Batch) -> np.ndarray:
        """Likewise: the Gaussian series that the geos share, and any sampled part of the level."""
        return self.series(batch, dict.fromkeys(["trend", self.sample.baseline.level.name]))

    def by_geo(self, series: np.ndarray) -> np.ndarray:
        return series[..., None] * self.sample.terms["kpi_scale"].to_numpy()

    def noise(self, batch: Batch) -> np.ndarray:
        """A draw of the noise, which is always the same for a draw and a shape of table."""
        random = np.random.default_rng(batch["number"][0])
        shape = len(batch["number"]), *self.sample.data["kpi"].shape
        standard = self.sample.noise.simulate(self.stated(batch), shape, random)
        return standard * batch["noise"][:, None]

    def residual(self, batch: Batch) -> np.ndarray:
        """The noise as it was, and in hidden cells a draw of it given the others."""
        noise = self.observed - self.linear(batch)
        seen = self.sample.frame.seen
        if seen.all():
            return noise
        kept = self.sample.noise.autocorrelation(self.stated(batch)) + np.zeros((len(noise), 1))
        return given_seen(noise, self.noise(batch), seen, kept)

    def log_density(self, batch: Batch, residual: np.ndarray) -> np.ndarray:
        """Of each cell's noise on its own."""
        return self.sample.noise.log_density(self.stated(batch), residual, batch["noise"][:, None])

    def stated(self, batch: Batch) -> dict[str, np.ndarray]:
        """By parameter, then by draw and element. The baseline and the noise read their own."""
        return {name: batch["stated"][:, places] for name, places in self._positions.items()}

    @cached_property
    def observed(self) -> np.ndarray:
        """By date and geo. It is NaN where the KPI is unknown, or the link does not admit it."""
        return self.sample.link.from_kpi(self.sample.data["kpi"])

    @cached_property
    def _positions(self) -> dict[str, list[int]]:
        positions: dict[str, list[int]] = {}
        for prior in self.sample.priors:
            positions.setdefault(prior.parameter, []).append(prior.position)
        return positions

    @cached_property
    def _expect(self) -> Callable[..., tuple[np.ndarray, np.ndarray]]:
        return self._bind(self.sample.data)

    @cached_property
    def _expect_as_usual(self) -> Callable[..., tuple[np.ndarray, np.ndarray]]:
        return self._bind(self.sample.usual or self.sample.data)

    def _bind(self, table: Data) -> Callable[..., tuple[np.ndarray, np.ndarray]]:
        terms = self.sample.terms
        plan = recorded_plan(table, terms)
        inputs = Inputs(plan, terms["regressors"].to_numpy(), terms["kpi_scale"].to_numpy())
        return Kernels.of(self.sample).bind(Kernels.expect, inputs)
