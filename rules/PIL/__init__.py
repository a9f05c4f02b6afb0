"""Rules for Pillow."""

from np2tf.ruleapi import Library

LIBRARY = Library(
    "PIL",
    pure={"PIL.ImageColor": "getcolor getrgb", "PIL.Image": "getmodebands"},
    data={"PIL.*": "*"},
    native=True,
    tested=">=10,<14",
)
