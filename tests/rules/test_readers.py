"""Readers give what the real library gives, or fail naming the file."""

import wave

import cv2
import keras
import numpy as np
import pytest
import tensorflow as tf
from helpers import agrees, assert_same
from PIL import Image, ImageOps
from scipy.io import wavfile

import np2tf

RANDOM = np.random.default_rng(0)
PIXELS = RANDOM.integers(0, 256, (19, 26, 4), np.uint8)


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("files")
    image = Image.fromarray(PIXELS)
    colour = image.convert("RGB")
    for mode in ("RGB", "L", "CMYK"):
        colour.convert(mode).save(folder / f"{mode}.jpg")
    for mode in ("RGB", "RGBA", "L", "LA", "1"):
        image.convert(mode).save(folder / f"{mode}.png")
    colour.quantize(200).save(folder / "P.png")
    colour.quantize(3).save(folder / "P2.png", bits=2)
    colour.quantize(9).save(folder / "Pkey.png", transparency=1)
    colour.save(folder / "RGB.tif")
    colour.save(folder / "progressive.jpg", progressive=True)
    wide = RANDOM.integers(0, 65536, (5, 7, 3), np.uint16)
    cv2.imwrite(str(folder / "RGB16.png"), wide)
    cv2.imwrite(str(folder / "L16.png"), wide[..., 0])
    for turn in range(1, 9):
        exif = Image.Exif()
        exif.endian = "<>"[turn % 2]
        exif.update({0x10F: "maker", 0x112: turn})
        colour.save(folder / f"turn{turn}.jpg", exif=exif)
    colour.save(folder / "turn.png", exif=exif)
    for name in ("RGB.jpg", "RGB.png"):
        (folder / f"cut{name}").write_bytes((folder / name).read_bytes()[:-40])
    return folder


def reads(function, folder, good, bad=(), **options):
    converted = np2tf.auto(lambda path: function(path.decode()), **options)
    traced = tf.function(converted, input_signature=[tf.TensorSpec([], tf.string)], autograph=False)
    for name in good:
        assert_same(traced(str(folder / name)), function(str(folder / name)))
    for name in bad:
        with pytest.raises(tf.errors.OpError, match=name):
            traced(str(folder / name))
    return converted


IMAGES = ["RGB.jpg", "L.jpg", "progressive.jpg", "turn.png", "RGB16.png", *(f"turn{turn}.jpg" for turn in range(1, 9))]
IMAGES += [f"{mode}.png" for mode in ("RGB", "RGBA", "L", "LA", "1", "P", "P2", "Pkey")]
UNREADABLE = ["RGB.tif", "CMYK.jpg", "missing.png", "cutRGB.jpg", "cutRGB.png"]


def test_imread(files):
    def read(path):
        return cv2.imread(path), cv2.imread(path, cv2.IMREAD_GRAYSCALE)

    reads(read, files, [*IMAGES, "L16.png"], UNREADABLE)


@pytest.mark.parametrize(
    ("stated", "good", "bad"),
    [("uint8[H,W,4]", ["RGBA.png", "LA.png", "Pkey.png"], ["RGB.png"]), ("L16.png", ["L16.png"], ["L.png", "L.jpg"])],
)
def test_imread_unchanged(files, stated, good, bad, monkeypatch):
    monkeypatch.chdir(files)
    reads(lambda path: cv2.imread(path, -1), files, good, bad, returns={"imread": stated})


def test_pillow_converts_any_mode(files):
    def read(path):
        with Image.open(path) as image:
            return [np.array(image.convert(mode)) for mode in ("RGB", "L", "RGBA")], image.size

    reads(read, files, IMAGES, [*UNREADABLE, "L16.png"])


def test_pillow_gives_a_palettes_indices(files):
    def read(path):
        mask = Image.open(path)
        return np.array(mask), np.asarray(mask.resize((9, 7)))

    reads(read, files, ["P.png", "P2.png", "Pkey.png"], ["L.png", "RGB.jpg"], returns={"open": "P"})
    with pytest.raises(np2tf.ConversionError, match="mode of this image"):
        reads(read, files, ["P.png"])


@pytest.mark.parametrize("resample", list(map(Image.Resampling, range(6))), ids=lambda each: each.name)
def test_pillow_resizes_exactly(resample):
    sizes = [(7, 45), (30, 4)]  # Pillow takes the two axes in different orders for these
    agrees(lambda x: [np.array(Image.fromarray(x).resize(size, resample)) for size in sizes], PIXELS[..., :3])


def test_pillow_crops_and_turns():
    def change(x, k):
        image = ImageOps.mirror(Image.fromarray(x).convert("L")).crop((k - 3, 1.6, k + 9, 30))
        return np.array(image.resize((k + 2, 5)).crop((0, 0, 4, 4))), [np.array(image.transpose(m)) for m in range(7)]

    agrees(change, PIXELS, np.int64(2))


def test_keras_loads_a_batch_of_files(files):
    def load(path):
        image = keras.utils.img_to_array(keras.utils.load_img(path, target_size=(8, 12)))
        return keras.applications.resnet50.preprocess_input(image), keras.utils.to_categorical(len(path) % 3, 3)

    names = ["RGB.jpg", "RGB16.png", "P.png"]
    paths = [str(files / name) for name in names]
    batch = reads(load, files, names).batched(tf.constant(paths))
    assert_same(batch, tuple(map(np.stack, zip(*map(load, paths)))))


@pytest.mark.parametrize("model", ["vgg16", "mobilenet_v2", "densenet", "efficientnet"])
def test_preprocess_input_works_in_place_as_in_keras(model):
    prepare = getattr(keras.applications, model).preprocess_input
    agrees(lambda x, y: (prepare(x), x, prepare(y), y), PIXELS[..., :3], PIXELS[..., :3].astype(np.float32))


def test_load(tmp_path):
    values = RANDOM.normal(size=(5, 3)).astype(np.float32)
    arrays = {"c": values, "f": np.asfortranarray(values[:4]), "empty": values[:0], "double": values.astype(float)}
    arrays |= {"flat": values[0], "narrow": values[:, :2], "swapped": values.astype(">f4")}
    for name, array in arrays.items():
        np.save(tmp_path / f"{name}.npy", array)
    np.savez(tmp_path / "zipped.npz", values)
    (tmp_path / "cut.npy").write_bytes((tmp_path / "c.npy").read_bytes()[:-4])
    bad = ["double.npy", "flat.npy", "narrow.npy", "swapped.npy", "zipped.npz", "cut.npy"]
    reads(lambda path: np.load(path), tmp_path, ["c.npy", "f.npy", "empty.npy"], bad, returns={"load": "float32[N,3]"})
    with pytest.raises(np2tf.ConversionError, match="returns="):
        reads(lambda path: np.load(path), tmp_path, ["c.npy"])
    with pytest.raises(np2tf.ConversionError, match="neither a type nor a file"):
        reads(lambda path: np.load(path), tmp_path, ["c.npy"], returns={"load": "flaot32[N]"})


def test_each_load_has_its_own_type(tmp_path):
    def load(path):
        signal = np.load(path)
        mask = np.load(path.replace("x.npy", "y.npy"))
        return signal * mask, np.fromfile(path, np.uint16, 5, offset=1), np.fromfile(path, np.uint32)

    np.save(tmp_path / "x.npy", np.uint64(2**63))
    np.save(tmp_path / "y.npy", PIXELS > 99)
    reads(load, tmp_path, ["x.npy"], returns={"signal =": "uint64", "mask =": tmp_path / "y.npy"})


def test_wav(tmp_path):
    samples = RANDOM.integers(-(2**15), 2**15, (9, 2))
    for dtype in ("int16", "int32", "float32"):
        wavfile.write(tmp_path / f"{dtype}.wav", 8000, samples.astype(dtype))
    wavfile.write(tmp_path / "mono.wav", 44100, samples[:, 0].astype("int16"))
    with wave.open(str(tmp_path / "packed.wav"), "wb") as file:
        file.setparams((2, 3, 16000, 0, "NONE", ""))
        file.writeframes(PIXELS.tobytes()[:30])
    (tmp_path / "text.wav").write_text("no sound")
    for stated, good, bad in [
        ("int16[N]", ["mono.wav"], ["int16.wav", "text.wav"]),
        ("int32[N,2]", ["int32.wav", "packed.wav"], ["float32.wav", "int16.wav"]),
        (tmp_path / "float32.wav", ["float32.wav"], ["int32.wav"]),
    ]:
        reads(lambda path: wavfile.read(path), tmp_path, good, bad, returns={"wavfile.read": stated})
