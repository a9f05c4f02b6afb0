import os

import numpy as np

BASE = "acdc"
slices = [f"case{i:04d}_slice\n" for i in range(10)]


def load_slice(line):
    name = line.decode().strip("\n")
    data = np.load(os.path.join(BASE, name + ".npz"))
    image, label = data["image"], data["label"]
    h, w = image.shape
    top, left = (h - 24) // 2, (w - 24) // 2
    image = image[top:top + 24, left:left + 24]
    label = label[top:top + 24, left:left + 24]
    image = (image - image.mean()) / image.std()
    return image[..., None], np.eye(4, dtype=np.float32)[label], int(name[4:8])
