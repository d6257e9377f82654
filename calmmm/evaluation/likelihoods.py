"""How well each cell is predicted from all the others, at each draw."""

import numpy as np

from calmmm.batches import Batch, gather
from calmmm.design.baseline import find_baseline
from calmmm.draws import Sample
from calmmm.evaluation.predictor import Predictor
from calmmm.model.baseline import shared_spectrum
from calmmm.model.likelihood import MarginalNormal, Variances
from calmmm.runtime import as_tensors


def log_likelihoods(sample: Sample) -> np.ndarray:
    """By chain, draw, date and geo: the log density of the KPI, in its own units.

    The baseline is integrated out, because a trend that has seen a cell would flatter the model.
    """
    predictor, scales = Predictor(sample), sample.scales
    priors, periods = find_baseline(sample)[0], len(scales.kpi)

    def compute(batch: Batch) -> np.ndarray:
        residual = predictor.observed - predictor.linear(batch)
        if sample.spec.likelihood == "student_t":
            return predictor.log_density(batch, residual)
        baseline = predictor.shared(batch, ("trend",)) + batch["intercept"][:, None]
        unexplained = baseline + np.where(sample.seen, residual, predictor.noise(batch))
        scaled = as_tensors((unexplained - scales.kpi_center) / scales.kpi_scale)
        scalars = predictor.scalars(batch)
        variances = Variances(
            as_tensors((batch["noise"] / scales.kpi_scale) ** 2),
            scalars.get("autocorrelation", 0.0),
            shared_spectrum(scalars, periods) + priors.period_variance,
            priors.intercept_variance,
        )
        kpi = MarginalNormal(0 * scaled, variances)
        return kpi.log_prob_given_others(scaled).numpy() - np.log(scales.kpi_scale)

    return gather(sample, compute) - sample.is_log * predictor.observed
