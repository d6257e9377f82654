"""The files that each command may write. A clash with an input is refused before any work."""

from calmmm.inference.storage import MODEL_FILE
from calmmm.spec.model_spec import ModelSpec

OF_EVERY_FIT = (
    MODEL_FILE,
    "health.json",
    "run.json",
    "report.html",
    "roi.csv",
    "marginal_roi.csv",
    "contribution.csv",
    "by_period.csv",
    "priors.csv",
)
OF_A_REFIT = ("changes.csv", "restated.csv")
OF_A_PLAN = ("allocation.csv", "optimization.json", "optimization.html")
OF_A_VALIDATION = ("validation.csv", "validation.html")
PREDICTION = "prediction.csv"
NEXT_TESTS = "next_tests.csv"


def of_a_fit(spec: ModelSpec) -> list[str]:
    names = list(OF_EVERY_FIT)
    if spec.experiments:
        names.append("experiments.csv")
    if spec.experiments or spec.measured_channels or any(spec.follows_demand.values()):
        names.append("history_bias.csv")
    return names


def of_a_study(name: str) -> list[str]:
    tables = ("", "_roi", "_stability", "_verdicts")
    return [*(f"{name}{table}.csv" for table in tables), f"{name}.html"]
