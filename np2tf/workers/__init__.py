"""Runs Python regions in processes of their own. Only `regions` imports TensorFlow."""
