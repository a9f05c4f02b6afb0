"""Rules for Python's builtins and the methods of its containers."""
