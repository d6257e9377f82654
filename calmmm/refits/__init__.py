"""Fits that follow one another: the unattended run, and what moved since the last."""
