"""Answers from draws, in the user's own units."""
