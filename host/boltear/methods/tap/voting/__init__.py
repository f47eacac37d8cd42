"""Verdicts by a vote of the taps: for the paper recipe, and for field models of format 1."""
