"""Google Meridian's default model on one case."""

import time

import numpy as np
from common import CHAINS, DRAWS, OPTIONS, PEER_WARMUP, SEED, peak_gigabytes, read_case, record
from meridian.analysis.analyzer import Analyzer
from meridian.analysis.optimizer import BudgetOptimizer
from meridian.data.data_frame_input_data_builder import DataFrameInputDataBuilder
from meridian.model.model import Meridian
from meridian.model.spec import ModelSpec

columns, table = read_case()
table = table.rename(columns={columns["date"]: "time", columns.get("geo"): "geo"})


def channels_with(*fields):
    """The columns of the channels that have exactly these fields, then their names."""
    found = {name: c for name, c in columns["channels"].items() if set(c) == set(fields)}
    return [*([c[field] for c in found.values()] for field in fields), list(found)] if found else []


kpi_type = "revenue" if columns["kpi_type"] == "revenue" else "non_revenue"
builder = DataFrameInputDataBuilder(kpi_type=kpi_type).with_kpi(table, columns["kpi"])
for add, arguments in [
    (builder.with_revenue_per_kpi, [columns.get("revenue_per_kpi")]),
    (builder.with_population, [columns.get("population")]),
    (builder.with_controls, [columns.get("controls")]),
    (builder.with_non_media_treatments, [columns.get("treatments")]),
    (builder.with_media, channels_with("exposure", "spend")),
    (builder.with_reach, channels_with("reach", "frequency", "spend")),
    (builder.with_organic_media, channels_with("exposure")),
]:
    if any(arguments):
        add(table, *arguments)
data = builder.build()

started = time.perf_counter()
model = Meridian(input_data=data, model_spec=ModelSpec(enable_aks=OPTIONS.automatic_knots))
if OPTIONS.optimize:
    # The optimiser's work depends on the number of draws, not their values, so no fit is needed.
    model.sample_prior(CHAINS * DRAWS, seed=SEED)
    started = time.perf_counter()
    BudgetOptimizer(model).optimize(use_posterior=False)
    record([], time.perf_counter() - started, peak_gigabytes())
else:
    model.sample_posterior(
        n_chains=CHAINS, n_adapt=PEER_WARMUP - 200, n_burnin=200, n_keep=DRAWS, seed=SEED
    )
    seconds, gigabytes = time.perf_counter() - started, peak_gigabytes()
    analyzer = Analyzer(model_context=model.model_context, inference_data=model.inference_data)

    def weekly():
        by_cell = analyzer.incremental_outcome(aggregate_geos=False, aggregate_times=False)
        return np.asarray(by_cell)[:, :, data.geo.to_numpy().argsort()].swapaxes(2, 3)

    record(analyzer.roi(), seconds, gigabytes, weekly)
