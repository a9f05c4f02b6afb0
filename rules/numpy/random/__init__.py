"""numpy.random. Each distribution is NumPy code over a few samplers, so it also runs under real NumPy."""
