"""Open files, and what the readers of every library share."""
