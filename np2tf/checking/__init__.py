"""Evidence that generated code does what the original does. The reference is the original, under real NumPy."""
