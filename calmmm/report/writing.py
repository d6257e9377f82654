"""What goes into each report."""

import os
from collections.abc import Sequence

from calmmm.analysis.estimates import LEVEL, Estimate
from calmmm.analyzer import Analyzer
from calmmm.evaluation.batches import thin
from calmmm.evaluation.timeline import frequency_channels
from calmmm.planning.allocation import Allocation
from calmmm.report import findings
from calmmm.report.page import Page, Section
from calmmm.results import CheckedSample

# Enough for a chart of a series.
SKETCH_DRAWS = 500
RANGES = f"Ranges are {LEVEL:.0%} intervals."


def write_report(subject: CheckedSample | Allocation, path: str | os.PathLike[str]) -> None:
    """Write the report of a fit, or of a result of `optimize`, as one HTML file."""
    if isinstance(subject, Allocation):
        allocation_page(subject).write(path)
    else:
        analyzer = Analyzer(subject)
        fit_page(analyzer, headline_results(analyzer)).write(path)


def headline_results(analyzer: Analyzer) -> dict[str, Estimate]:
    """By name: those that the report shows, and that are also written as tables."""
    names = ["roi", "marginal_roi", "contribution"]
    names += ["experiments"] * bool(analyzer.fit.spec.experiments)
    names += ["history_bias"] * bool(analyzer.fit.bias.size)
    return {name: getattr(analyzer, name)() for name in names}


def fit_page(
    analyzer: Analyzer, results: dict[str, Estimate], further: Sequence[Section] = ()
) -> Page:
    fit, data = analyzer.fit, analyzer.fit.data
    roi, marginal = results["roi"], results["marginal_roi"]
    sketch = Analyzer(thin(fit, SKETCH_DRAWS))
    sections = [
        Section(
            "ROI",
            "ROI is what all of a channel's spend brought. Marginal ROI is what a little more "
            "would bring, and is the one to compare when moving money.",
            [roi, marginal],
        ),
        *further,
        Section(
            "Contributions",
            "The baseline is what would have come with no marketing.",
            [
                results["contribution"],
                analyzer.spend_and_outcome(),
                sketch.contribution(by="period"),
            ],
        ),
        Section(
            "Curves",
            "Where a response curve flattens, more spend brings little. Outside the grey range its "
            "shape is assumed, not observed.",
            [
                analyzer.response_curves(),
                analyzer.carryover(),
                *([sketch.optimal_frequency()] if frequency_channels(data) else []),
            ],
        ),
        Section(
            "Lift tests",
            "The model should agree with each test. A bias away from zero means that history alone "
            "would have misled it.",
            [results[name] for name in ("experiments", "history_bias") if name in results],
        ),
        Section(
            "Fit",
            f"{_accuracy(analyzer)} A good fit is needed, but does not prove the ROI right.",
            [sketch.predict(by="period"), sketch.residuals(), analyzer.predictive_checks()],
        ),
        Section(
            "Priors",
            "Where a posterior looks like its prior, the data had no say. The table gives the "
            "source of each.",
            [analyzer.priors()],
        ),
    ]
    area = "National" if data.is_national else f"{len(data.geos)} geos"
    return Page(
        title=f"What drove {data.outcome_unit}",
        subtitle=f"{area}, {len(data.dates)} {data.calendar.period}s from {data.dates[0]:%Y-%m-%d} "
        f"to {data.dates[-1]:%Y-%m-%d}. {RANGES}",
        health=fit.health,
        findings=findings.of_fit(fit, roi, marginal) if fit.health.passed else [],
        sections=[section for section in sections if section.results],
    )


def allocation_page(allocation: Allocation) -> Page:
    sections = [
        Section(
            "Allocation",
            "A long line means that the draws disagree on how much the channel should get.",
            [allocation, allocation.spend_change(), allocation.outcome_change()],
        ),
        Section("Plans", "Each plan against the current one.", [allocation.plans()]),
        Section(
            "Curves",
            "Money moves from where a curve is flat to where it is steep.",
            [allocation.response_curves()],
        ),
        Section(
            "Other budgets",
            "The best outcome at each budget, under the same constraints.",
            [allocation.frontier()],
        ),
    ]
    found = findings.of_allocation(allocation)
    return Page(
        "Where the budget should go",
        f"{allocation.title}. {RANGES}",
        allocation.health,
        found,
        sections,
    )


def _accuracy(analyzer: Analyzer) -> str:
    return " ".join(
        f"In {name} cells, R² is {row.r_squared:.2f}, the weighted error is {row.wmape:.1%}, and "
        f"{LEVEL:.0%} intervals cover {row.coverage:.0%}."
        for name, row in analyzer.accuracy().iterrows()
    )
