"""Rules for OpenCV."""

from np2tf.ruleapi import Library
from np2tf_rules.cv2.pure import PURE

LIBRARY = Library("cv2", pure=PURE, inexact={"cv2.*": "*"}, native=True, tested=">=4.10,<6", namespaces=["cv2"])
