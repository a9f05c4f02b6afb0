"""What a dataset's `on_epoch_end` does to it, worked out without running it."""
