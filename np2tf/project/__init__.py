"""From a user's files to the compiler and back: loading, entry points, input types, settings and output."""
