import glob
import os

import numpy as np
from PIL import Image

CHARS = "abc2345"
MAX_LEN = 6
captchas = sorted(glob.glob("captcha/*.png"))


def encode_sample(path):
    path = path.decode()
    text, _ = os.path.splitext(os.path.split(path)[1])
    label = np.full(MAX_LEN, len(CHARS), dtype=np.int32)
    for i, ch in enumerate(text):
        label[i] = CHARS.index(ch)

    img = Image.open(path)
    w, h = img.size
    img = img.resize((int(w * 16 / h), 16), Image.BILINEAR)
    arr = np.array(img).astype(np.float32).T / 255.0
    return {"image": arr[:48, :, np.newaxis], "label": label, "length": len(text)}
