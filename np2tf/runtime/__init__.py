"""Helpers whose source is copied into generated files. They use only TensorFlow, NumPy and one another."""
