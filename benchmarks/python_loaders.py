"""Loaders at real sizes, of which a part must stay in Python. Model-written; each comes with a writer of its files."""

import json
import pickle
import random

import cv2
import h5py
import nibabel
import numpy as np
import scipy.io
import tifffile
from PIL import Image, ImageDraw
from scipy import ndimage, signal


def photo(rng, height, width):
    layers = [cv2.resize(rng.normal(size=(n, n, 3)), (width, height)) * n**-0.35 for n in (4, 16, 64, 256)]
    return np.clip(128 + 90 * sum(layers), 0, 255).astype(np.uint8)


def write_nifti(rng, stem):
    nibabel.save(nibabel.Nifti1Image(rng.integers(0, 900, (160, 160, 96), np.int16), np.eye(4)), f"{stem}.nii")
    return f"{stem}.nii"


def nifti(path):
    volume = nibabel.load(path.decode()).get_fdata()
    tissue = volume[volume > 0]
    volume = (volume - tissue.mean()) / tissue.std()
    top, left = np.random.randint(0, 65, 2)
    return volume[top : top + 96, left : left + 96, :64, None].astype(np.float32)


def write_crowd(rng, stem):
    with h5py.File(f"{stem}.h5", "w") as file:
        file["image"], file["density"] = photo(rng, 576, 768), rng.random((576, 768), np.float32)
    return f"{stem}.h5"


def crowd(path):
    with h5py.File(path.decode(), "r") as file:
        image, density = file["image"][:], file["density"][:]
    top, left = random.randrange(density.shape[0] - 383), random.randrange(density.shape[1] - 383)
    image, density = image[top : top + 384, left : left + 384], density[top : top + 384, left : left + 384]
    if random.random() < 0.5:
        image, density = image[:, ::-1], density[:, ::-1]
    return image.astype(np.float32) / 255, density.reshape(48, 8, 48, 8).sum(axis=(1, 3))


def write_ecg(rng, stem):
    scipy.io.savemat(f"{stem}.mat", {"val": rng.integers(-900, 900, (12, 5000), np.int16)})
    return f"{stem}.mat"


BAND = signal.butter(3, [0.5, 45], "band", fs=500, output="sos")


def ecg(path):
    leads = signal.sosfilt(BAND, scipy.io.loadmat(path.decode())["val"] / 1000)
    start = np.random.randint(leads.shape[1] - 4095)
    leads = leads[:, start : start + 4096]
    return ((leads - leads.mean(1, keepdims=True)) / leads.std(1, keepdims=True)).T.astype(np.float32)


def write_satellite(rng, stem):
    tifffile.imwrite(f"{stem}.tif", rng.integers(0, 9000, (256, 256, 12), np.uint16), photometric="minisblack")
    return f"{stem}.tif"


def satellite(path):
    bands = tifffile.imread(path.decode()).astype(np.float32) / 10000
    greenness = (bands[..., 7] - bands[..., 3]) / (bands[..., 7] + bands[..., 3] + 1e-6)
    return np.rot90(np.dstack([bands[..., :6], greenness]), np.random.randint(4))


def write_polygons(rng, stem):
    cv2.imwrite(f"{stem}.jpg", photo(rng, 480, 640))
    with open(f"{stem}.json", "w") as file:
        json.dump([{"label": k % 2 + 1, "points": rng.uniform(0, 480, (6, 2)).tolist()} for k in range(8)], file)
    return f"{stem}.json"


def polygons(path):
    image = Image.open(path.decode().replace(".json", ".jpg")).convert("RGB")
    canvas = Image.new("L", image.size)
    with open(path.decode()) as file:
        for shape in json.load(file):
            ImageDraw.Draw(canvas).polygon([tuple(point) for point in shape["points"]], fill=shape["label"])
    image, mask = image.resize((256, 256), Image.BILINEAR), canvas.resize((256, 256), Image.NEAREST)
    return np.asarray(image, np.float32) / 255, np.eye(3, dtype=np.float32)[np.asarray(mask)]


def write_skeleton(rng, stem):
    with open(f"{stem}.pkl", "wb") as file:
        pickle.dump({"joints": rng.normal(size=(rng.integers(200, 300), 25, 3)), "label": 3}, file)
    return f"{stem}.pkl"


def skeleton(path):
    with open(path.decode(), "rb") as file:
        record = pickle.load(file)
    joints = record["joints"][np.linspace(0, len(record["joints"]) - 1, 64).astype(int)]
    joints = (joints - joints[:, :1]) * np.random.uniform(0.9, 1.1)
    return joints.astype(np.float32), np.int64(record["label"])


def write_photo(rng, stem):
    cv2.imwrite(f"{stem}.jpg", photo(rng, 375, rng.integers(450, 550)))
    return f"{stem}.jpg"


def guarded(path):
    try:
        image = np.asarray(Image.open(path.decode()).convert("RGB"))
    except OSError:
        image = np.zeros((256, 256, 3), np.uint8)
    return cv2.resize(image, (224, 224)).astype(np.float32) / 127.5 - 1


def distances(path):
    image = cv2.resize(cv2.imread(path.decode(), cv2.IMREAD_GRAYSCALE), (256, 256))
    edges = cv2.distanceTransform((image > 128).astype(np.uint8), cv2.DIST_L2, 3)
    return np.stack([image / 255, np.exp(-ndimage.uniform_filter(edges, 3) / 8)], -1).astype(np.float32)


LOADERS = {
    nifti: (write_nifti, 2),
    crowd: (write_crowd, 8),
    ecg: (write_ecg, 32),
    satellite: (write_satellite, 8),
    polygons: (write_polygons, 16),
    skeleton: (write_skeleton, 64),
    guarded: (write_photo, 32),
    distances: (write_photo, 32),
}
