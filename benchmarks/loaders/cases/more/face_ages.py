import os
import re
from glob import glob

import matplotlib.pyplot as plt
import numpy as np
from PIL import Image

files = sorted(glob("utk/*.jpg"))
NAME = re.compile(r"^(?P<age>\d+)_(?P<gender>[01])_(?P<race>\d)_")


def parse_face(filepath):
    filepath = filepath.decode()
    match = NAME.match(os.path.basename(filepath))
    if not match:
        raise ValueError("unexpected name " + filepath)
    age, gender, race = map(int, match.groups())
    pixels = plt.imread(filepath)
    face = np.asarray(Image.fromarray(pixels).resize((24, 24))) / 255.0
    return face, (age / 116, np.eye(2)[gender], np.eye(5)[race])
