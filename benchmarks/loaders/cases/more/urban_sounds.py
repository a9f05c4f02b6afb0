import os

import numpy as np
import pandas as pd
import soundfile as sf

metadata = pd.read_csv("urban.csv")
classes = sorted(metadata["class"].unique())
LENGTH = 1024


def get_clip(i):
    row = metadata.loc[i]
    path = os.path.join("urban", "fold" + str(row["fold"]), row.slice_file_name)
    audio, sr = sf.read(path)
    if len(audio.shape) == 2:
        audio = np.mean(audio, axis=1)
    audio = audio[int(row["start"] * sr):]
    out = np.zeros(LENGTH, np.float32)
    n = min(LENGTH, audio.shape[0])
    out[:n] = audio[:n] / np.max(np.abs(audio))
    return out, classes.index(row["class"])
