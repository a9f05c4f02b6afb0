import os

import cv2
import numpy as np

MAX_BOXES = 5
images = [f"drones/images/{i}.png" for i in range(10)]


def load(path):
    path = path.decode()
    img = cv2.resize(cv2.imread(path), (24, 24))
    label_path = path.replace("/images/", "/labels/").rsplit(".", 1)[0] + ".txt"
    targets = np.zeros((MAX_BOXES, 5), dtype=np.float32)
    if os.path.isfile(label_path):
        labels = np.loadtxt(label_path).reshape(-1, 5)
        targets[:len(labels)] = labels[:MAX_BOXES]
    return img, targets
