"""Putting a fit to the test on its own table: `validate`."""
