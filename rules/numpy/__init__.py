"""Rules for NumPy, one module for each family."""
