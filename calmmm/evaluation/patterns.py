"""Traits of a KPI, measured alike in the table and in data that the model simulates."""

import numpy as np

from calmmm.batches import Batch, gather
from calmmm.draws import Sample
from calmmm.evaluation.predictor import Predictor

RUNS, YEARLY, LARGEST = "residuals: run on", "residuals: repeat each year", "residuals: largest"
TRAITS = ("KPI: total", "KPI: lowest period", "KPI: highest period", "KPI: sd over time")
PATTERNS = (*TRAITS, RUNS, YEARLY, LARGEST)


def measure_patterns(sample: Sample) -> np.ndarray:
    """By chain and draw: the `PATTERNS` as observed, and then as simulated."""
    predictor, seen, year = Predictor(sample), sample.seen, sample.data.calendar.year

    def measure(batch: Batch, linear: np.ndarray, residual: np.ndarray) -> np.ndarray:
        kpi = np.sum(predictor.to_kpi(linear + residual), axis=2, where=seen)[:, seen.any(axis=1)]
        standard = np.where(seen, residual / batch["noise"][:, None], 0)
        traits = [trait(kpi, axis=1) for trait in (np.sum, np.min, np.max, np.std)]
        traits += [_correlation(standard, seen, 1), _correlation(standard, seen, year)]
        return np.stack([*traits, np.abs(standard).max(axis=(1, 2))], axis=1)

    def compute(batch: Batch) -> np.ndarray:
        linear = predictor.linear(batch)
        residuals = predictor.observed - linear, predictor.noise(batch)
        return np.stack([measure(batch, linear, residual) for residual in residuals], axis=1)

    return gather(sample, compute)


def _correlation(standard: np.ndarray, seen: np.ndarray, lag: int) -> np.ndarray:
    """NaN if the table is too short for the lag."""
    pairs = np.sum(seen[lag:] & seen[:-lag]) or np.nan
    products = np.sum(standard[:, lag:] * standard[:, :-lag], axis=(1, 2))
    return products / pairs / (np.sum(standard**2, axis=(1, 2)) / seen.sum())
