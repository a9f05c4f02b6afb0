"""Write the small, seeded data sets that these cases read, into the working folder."""

from pathlib import Path

import cv2
import numpy as np
import pandas as pd
import soundfile
from PIL import Image

rng = np.random.default_rng(11)


def new(name):
    path = Path(name)
    path.parent.mkdir(parents=True, exist_ok=True)
    return str(path)


def picture(height=None, width=None):
    height, width = height or rng.integers(30, 60), width or rng.integers(30, 60)
    return cv2.resize(rng.integers(0, 256, (5, 6, 3), np.uint8), (int(width), int(height)), interpolation=cv2.INTER_CUBIC)


wheat, cars, captions, sounds, clouds = [], [], [], [], []
for i in range(10):
    cv2.imwrite(new(f"wheat/{i:03x}f.jpg"), picture(48, 48))
    for _ in range(1 + i % 3):
        wheat.append([f"{i:03x}f", str([float(v) for v in rng.integers(2, 20, 4)]), "usask"])

    Image.fromarray(picture()).save(new(f"utk/{rng.integers(1, 90)}_{i % 2}_{i % 5}_2017010{i}.jpg.chip.jpg"))

    cv2.imwrite(new(f"nyu/scene_{i}/rgb_{i:05d}.jpg"), picture(36, 48))
    cv2.imwrite(new(f"nyu/scene_{i}/sync_depth_{i:05d}.png"), picture(36, 48)[..., 0].astype(np.uint16) * 40)

    for frame in range(4 + i % 5):
        cv2.imwrite(new(f"clips/{['wave', 'jump'][i % 2]}/v{i}/frame{frame:03d}.jpg"), picture(24, 32))

    Image.fromarray(picture(20, 60)).convert("L").save(new(f"captcha/{''.join(rng.choice(list('abc2345'), 4 + i % 2))}.png"))

    rng.normal(0, 12, (rng.integers(200, 400), 4)).astype(np.float32).tofile(new(f"kitti/velodyne/{i:06d}.bin"))
    lines = [f"{rng.choice(['Car', 'Cyclist', 'DontCare'])} 0.00 0 " + " ".join(f"{v:.2f}" for v in rng.uniform(0, 9, 12)) for _ in range(1 + i % 4)]
    Path(new(f"kitti/label_2/{i:06d}.txt")).write_text("\n".join(lines) + "\n")

    cv2.imwrite(new(f"drones/images/{i}.png"), picture())
    if i % 4 != 3:
        boxes = np.c_[rng.integers(0, 3, 1 + i % 3), rng.uniform(0.2, 0.7, (1 + i % 3, 4))]
        np.savetxt(new(f"drones/labels/{i}.txt"), boxes, "%g")

    soundfile.write(new(f"urban/fold{i % 3 + 1}/{i}-0.wav"), rng.uniform(-0.5, 0.5, (rng.integers(900, 2000), 1 + (i == 9))), 8000)
    sounds.append([f"{i}-0.wav", i % 3 + 1, ["siren", "drill", "dog_bark"][i % 3], 0.01 * i])

    np.savez_compressed(new(f"acdc/case{i:04d}_slice.npz"), image=rng.random((30, 34), np.float32), label=rng.integers(0, 4, (30, 34), np.uint8))

    Image.fromarray(picture()).save(new(f"chest/p{i}.png"))
    cars.append([f"p{i}.png", ["No Finding", "Edema|Mass", "Mass", "Nodule|Edema|Mass"][i % 4], f"{rng.integers(20, 80):03d}Y", "MF"[i % 2]])

    cv2.imwrite(new(f"sky/{i}.jpg"), picture(20, 30))
    for k, kind in enumerate(["Fish", "Flower", "Sugar"]):
        clouds.append([f"{i}.jpg_{kind}", None if (i + k) % 3 == 0 else f"{1 + 7 * i} 5 {200 + k} {9 + i}"])

    captions.append([i, ["A dog, running; fast!", "Two KIDS play at 5 o'clock.", "the café is open  http://x.io/a #now"][i % 3], "ham spam".split()[i % 2]])

pd.DataFrame(wheat, columns=["image_id", "bbox", "source"]).to_csv("wheat.csv", index=False)
pd.DataFrame(sounds, columns=["slice_file_name", "fold", "class", "start"]).to_csv("urban.csv", index=False)
pd.DataFrame(cars, columns=["Image Index", "Finding Labels", "Patient Age", "Patient Gender"]).to_csv("chest.csv", index=False)
pd.DataFrame(clouds, columns=["Image_Label", "EncodedPixels"]).to_csv("sky.csv", index=False)
pd.DataFrame(captions, columns=["id", "text", "target"]).to_csv("posts.csv", index=False)
