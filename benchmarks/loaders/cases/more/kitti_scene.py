import os

import numpy as np

ROOT = "kitti"
CLASS_TO_ID = {"Car": 0, "Cyclist": 1}
sample_ids = list(range(10))


def get_label(idx):
    label_file = os.path.join(ROOT, "label_2", "%06d.txt" % idx)
    lines = [line.rstrip() for line in open(label_file)]
    objects = []
    for line in lines:
        data = line.split(" ")
        if data[0] not in CLASS_TO_ID:
            continue
        values = [float(x) for x in data[1:]]
        objects.append([CLASS_TO_ID[data[0]], *values[7:14]])
    return np.array(objects, dtype=np.float32).reshape(-1, 8)


def load_scene(idx):
    points = np.fromfile(os.path.join(ROOT, "velodyne", "{:06d}.bin".format(idx)), dtype=np.float32).reshape(-1, 4)
    points = points[(points[:, 0] > 0) & (np.abs(points[:, 1]) < 20)]
    return points, get_label(idx)
