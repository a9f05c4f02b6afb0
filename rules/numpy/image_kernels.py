"""Until rules/PIL/images.py stops importing these."""

_open_as = _open_in_mode = None
