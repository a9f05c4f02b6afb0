import glob
import os

import cv2
import numpy as np

ACTIONS = {"jump": 0, "wave": 1}
N_FRAMES = 4
videos = sorted(glob.glob("clips/*/*"))


def load_video(folder):
    folder = folder.decode()
    names = sorted([f for f in os.listdir(folder) if f.endswith(".jpg")])
    picks = np.linspace(0, len(names) - 1, N_FRAMES).astype(int)
    frames = []
    for k in picks:
        frame = cv2.imread(os.path.join(folder, names[k]))
        frames.append(cv2.resize(frame, (16, 16)))
    action = os.path.normpath(folder).split(os.path.sep)[-2]
    return np.array(frames, dtype=np.float32) / 255, ACTIONS[action]
