"""Python's and NumPy's values at compile time: what the evaluator and the rules compute with."""
