"""TensorFlow calls in the user's code."""
