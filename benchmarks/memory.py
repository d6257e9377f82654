"""Time and resident memory over ten fits of one shape in one process."""

import os
from pathlib import Path

import calmmm as cm

for seed in range(10):
    fit = cm.fit(cm.simulate(seed=seed, geos=5, periods=104).data, seed=seed)
    pages = int(Path("/proc/self/statm").read_text().split()[1])
    megabytes = pages * os.sysconf("SC_PAGE_SIZE") / 1e6
    print(f"fit {seed + 1}: {fit.run.fit_seconds:.1f} s, {megabytes:.0f} MB")
