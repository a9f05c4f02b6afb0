"""Rules for SciPy. They are loaded when compiled code first reaches one of its functions."""
