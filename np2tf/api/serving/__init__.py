"""A converted function inside a model: as a Keras layer, or for LiteRT."""
