"""Rules for Pillow."""

from np2tf.ruleapi import Library


def _probe() -> bool:
    from np2tf_rules.PIL.releases import behaves_as_newest_tested  # OpenCV's rules load this package without Pillow

    return behaves_as_newest_tested()


LIBRARY = Library(
    "PIL",
    pure={"PIL.ImageColor": "getcolor getrgb", "PIL.Image": "getmodebands"},
    data={"PIL.*": "*"},
    native=True,
    tested=">=10,<13.2",
    probe=_probe,
)
