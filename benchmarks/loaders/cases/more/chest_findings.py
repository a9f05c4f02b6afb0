import io

import numpy as np
import pandas as pd
from PIL import Image

FINDINGS = ["Edema", "Mass", "Nodule"]
entries = pd.read_csv("chest.csv", index_col=0)
names = entries.index.values.tolist()


def load_xray(name):
    name = name.decode()
    with open("chest/" + name, "rb") as f:
        image = Image.open(io.BytesIO(f.read()))
    if image.mode == "RGBA":
        image = image.convert("RGB")
    image = np.array(image.convert("L").resize((20, 20)), dtype=np.float32)

    info = entries.loc[name]
    found = info["Finding Labels"].split("|")
    target = np.array([1.0 if f in found else 0.0 for f in FINDINGS], dtype=np.float32)
    age = float(info["Patient Age"][:-1]) / 100
    is_male = info["Patient Gender"] == "M"
    return image / 255, np.array([age, is_male], dtype=np.float32), target
