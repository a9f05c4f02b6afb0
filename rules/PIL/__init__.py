"""Rules for Pillow."""
