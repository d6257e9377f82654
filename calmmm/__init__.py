"""Experiment-calibrated Bayesian marketing mix models.

Each name is imported on first use, so that importing calmmm costs nothing.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
