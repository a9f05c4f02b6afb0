"""os and os.path."""

from np2tf.ruleapi import Library

Library("os", pure=dict.fromkeys(["ntpath", "posixpath"], "basename dirname isabs join normpath split splitext"))
