"""Markets with a known truth.

Plain NumPy that shares nothing with the model, and on purpose is not the model: carryover and
saturation have other shapes, and the baseline is multiplicative. That makes it a fair judge.
"""
