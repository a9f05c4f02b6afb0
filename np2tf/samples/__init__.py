"""Runs the original on real samples, to see the values that reach one place in it."""
