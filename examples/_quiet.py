"""Imported first, this keeps TensorFlow's log off the terminal, unless the example is run with --debug."""

import sys

from np2tf.quiet import quiet_tensorflow

if "--debug" not in sys.argv:
    quiet_tensorflow()
