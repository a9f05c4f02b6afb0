"""Readers give what the real library gives, or fail naming the file."""

import io
import wave
from unittest.mock import patch

import cv2
import imageio.v3
import keras
import matplotlib.pyplot as plt
import numpy as np
import pytest
import skimage.data
import skimage.io
import soundfile
import tensorflow as tf
from file_trials import reads
from helpers import agrees, assert_same
from PIL import Image, ImageOps
from scipy.io import wavfile

import np2tf
from np2tf import emit

RANDOM = np.random.default_rng(0)
PIXELS = RANDOM.integers(0, 256, (19, 26, 4), np.uint8)
PALETTE_ALPHAS = {"Psoft.png": [0, 128], "Ptwo.png": [0, 0], "Popaque.png": [255], "Pnewline.png": [255, 0, 10]}


def app1(body):
    return b"\xff\xe1" + (len(body) + 2).to_bytes(2, "big") + body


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
    for name, alphas in PALETTE_ALPHAS.items():
        colour.quantize(9).save(folder / name, transparency=bytes(alphas))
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
    colour.save(folder / "turn.webp", exif=exif)
    for mode in ("RGB", "RGBA", "L", "P", "1"):
        (image if mode == "RGBA" else colour).convert(mode).save(folder / f"{mode}.bmp")
    few = colour.quantize(20)
    few.save(folder / "P.gif", comment="a comment")
    few.save(folder / "key.gif", transparency=1)
    few.save(folder / "moving.gif", save_all=True, append_images=[few.rotate(9)], loop=0)
    colour.save(folder / "moving.png", save_all=True, append_images=[colour.rotate(9)])
    colour.save(folder / "RGB.webp")
    image.save(folder / "RGBA.webp", lossless=True)
    colour.save(folder / "key.png", transparency=tuple(PIXELS[0, 0, :3].tolist()))
    colour.save(
        folder / "profile.png", icc_profile=Image.open(f"{skimage.data.__path__[0]}/astronaut.png").info["icc_profile"]
    )
    jpeg = (folder / "RGB.jpg").read_bytes()
    (folder / "stray.jpg").write_bytes(jpeg[:20] + b"\0\0" + jpeg[20:] + b"trailer")
    (folder / "second.jpg").write_bytes(jpeg[:2] + app1(Image.Exif().tobytes()) + app1(exif.tobytes()) + jpeg[2:])
    (folder / "late.jpg").write_bytes(jpeg[:158] + app1(exif.tobytes()) + jpeg[158:])
    (folder / "xmp.jpg").write_bytes(
        jpeg[:20] + app1(b'http://ns.adobe.com/xap/1.0/\0tiff:Orientation="6"') + jpeg[20:]
    )
    (folder / "empty.jpg").write_bytes(b"")
    for name in ("RGB.jpg", "RGB.png", "RGB.bmp", "RGB.webp"):
        (folder / f"cut{name}").write_bytes((folder / name).read_bytes()[:-40])
    return folder


IMAGES = ["RGB.jpg", "L.jpg", "progressive.jpg", "turn.png", "RGB16.png", *(f"turn{turn}.jpg" for turn in range(1, 9))]
IMAGES += [f"{mode}.png" for mode in ("RGB", "RGBA", "L", "LA", "1", "P", "P2", "Pkey")]
IMAGES += [f"{mode}.bmp" for mode in ("RGB", "RGBA", "L", "P", "1")]
IMAGES += ["P.gif", "key.gif", "moving.gif", "RGB.webp", "RGBA.webp", "turn.webp", "key.png", "profile.png", "L16.png"]
IMAGES += ["stray.jpg", "second.jpg", "late.jpg", "xmp.jpg"]
if not hasattr(tf.raw_ops, "DecodeWebP"):  # then such a file is an error
    IMAGES = [name for name in IMAGES if not name.endswith(".webp")]
UNREADABLE = ["RGB.tif", "missing.png", "empty.jpg", "cutRGB.jpg", "cutRGB.png", "cutRGB.bmp", "cutRGB.webp"]


def test_imread(files):
    def read(path):
        return cv2.imread(path), cv2.imread(path, cv2.IMREAD_GRAYSCALE)

    reads(read, files, IMAGES, UNREADABLE)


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

    reads(read, files, IMAGES, UNREADABLE)


def test_cmyk_is_within_a_level(files):
    def read(path):
        return np.stack([cv2.imread(path), np.array(Image.open(path).convert("RGB"))]).astype(int)

    path = str(files / "CMYK.jpg")
    np.testing.assert_allclose(np2tf.auto(lambda path: read(path.decode()))(tf.constant(path)), read(path), atol=1)


def test_a_mode_that_the_code_tests_needs_no_stating(files):
    def read(path):
        with open(path, "rb") as file:
            image = ImageOps.exif_transpose(Image.open(file))
        was_grey = image.mode == "L"
        if image.mode != "RGB":
            image = image.convert("RGB")
        return np.array(image), image.size, was_grey

    reads(read, files, IMAGES)


def test_an_image_is_decoded_in_the_branch_that_uses_it(files):
    def read(path):
        image = Image.open(path)
        if image.mode == "RGBA":
            image = image.convert("L")
        return np.array(image.convert("RGB").resize((5, 4)))

    reads(read, files, ["RGB.png", "RGBA.png"])


def test_imdecode_and_any_depth(files, monkeypatch):
    def read(path):
        with open(path, "rb") as file:
            colour = cv2.imdecode(np.asarray(bytearray(file.read()), dtype=np.uint8), cv2.IMREAD_COLOR)
        return colour, cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_ANYDEPTH).astype(float)

    good = ["L16.png", "RGB16.png", "turn6.jpg", "RGBA.png"]
    reads(read, files, good, ["cutRGB.png"], returns={"ANYDEPTH": "uint16[H,W] | uint8[H,W]"})


@pytest.mark.parametrize("reader", [skimage.io.imread, plt.imread, imageio.v3.imread])
def test_a_rank_that_the_code_tests_for_needs_no_example(files, reader):
    def read(path):
        image = reader(path)
        if image.ndim == 2:
            image = np.stack([image] * 3, -1)
        elif image.shape[2] == 4:
            image = image[..., :3]
        return image

    good, bad = ["RGB.png", "L.png", "RGBA.png", "P.png"], ["L16.png"]
    (good if reader is plt.imread else bad).append("moving.png")
    reads(read, files, good, bad, returns={"reader": files / "RGB.png"})


@pytest.mark.parametrize("reader", [skimage.io.imread, imageio.v3.imread])
@pytest.mark.parametrize("example", ["P.png", "Psoft.png"])
def test_a_palette_has_the_channels_that_the_installed_pillow_gives_it(files, reader, example):
    names, shape = ["P.png", "Pkey.png", *PALETTE_ALPHAS], reader(files / example).shape
    good = [name for name in names if reader(files / name).shape == shape]
    reads(lambda path: reader(path), files, good, set(names) - set(good), returns={"reader": files / example})


def test_a_transparent_colour_is_never_lost_on_the_way_to_rgba(files):
    def read(path):
        return np.array(ImageOps.mirror(Image.open(path).convert("RGB")).crop((0, 0, 26, 9)).convert("RGBA"))

    converted = reads(read, files, ["RGB.png", "RGB.jpg", "P.gif"])
    for name in ("key.png", "Pkey.png", "key.gif"):
        with pytest.raises(tf.errors.OpError, match="transparent colour"):
            converted(tf.constant(str(files / name)))


def test_a_window_of_an_image_is_decoded_exactly(tmp_path):
    def crop(path, top, bottom, left, right):
        return np.array(Image.open(path).convert("RGB"))[top:bottom, left:right]

    noise = Image.fromarray(RANDOM.integers(0, 256, (53, 71, 3), np.uint8))
    paths = [tmp_path / name for name in ("halved.jpg", "progressive.jpg", "png.jpg")]
    for path, options in zip(paths, [{"subsampling": 2}, {"subsampling": 1, "progressive": True}, {"format": "PNG"}]):
        noise.save(path, **options)
    corners = [np.sort(RANDOM.integers(0, size + 1, (120, 2))) for size in (53, 71)]
    columns = ([str(path) for path in paths] * 40, *corners[0].T, *corners[1].T)
    with patch.object(emit, "load", wraps=emit.load) as load:
        found = np2tf.pipeline(crop, columns, batch_size=None)
    assert "window=[" in load.call_args.args[0]
    for ours, row in zip(found, zip(*columns), strict=True):
        np.testing.assert_array_equal(ours, crop(*row))


def test_pillow_gives_a_palettes_indices(files):
    def read(path):
        mask = Image.open(path)
        return np.array(mask), np.asarray(mask.resize((9, 7)))

    reads(read, files, ["P.png", "P2.png", "Pkey.png"], ["L.png", "RGB.jpg"], returns={"open": "P"})
    with pytest.raises(np2tf.ConversionError, match="returns="):
        reads(read, files, ["P.png"])


@pytest.mark.parametrize("resample", list(map(Image.Resampling, range(6))), ids=lambda each: each.name)
def test_pillow_resizes_exactly(resample):
    sizes = [(7, 45), (30, 4)]  # Pillow takes the two axes in different orders for these
    agrees(lambda x: [np.array(Image.fromarray(x).resize(size, resample)) for size in sizes], PIXELS[..., :3])


def test_pillow_crops_and_turns():
    def change(x, k):
        image = ImageOps.mirror(Image.fromarray(x).convert("L")).crop((int(k) - 3, 1.6, int(k) + 9, 30))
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


def test_archives(tmp_path):
    def load(path):
        with np.load(path) as data:
            return data["a"], int(data["n"]), data.get("mask", np.zeros(1, bool)), "b" in data

    np.savez(tmp_path / "stored.npz", a=PIXELS, n=3, mask=PIXELS[0, 0] > 9, names=["x"])
    np.savez_compressed(tmp_path / "deflated.npz", n=4, a=PIXELS.T)
    np.savez(tmp_path / "other.npz", b=PIXELS, n=1)
    (tmp_path / "cut.npz").write_bytes((tmp_path / "stored.npz").read_bytes()[:-9])
    example = {"load": tmp_path / "stored.npz"}
    reads(load, tmp_path, ["stored.npz", "deflated.npz"], ["other.npz", "cut.npz"], returns=example)


def test_windows_of_files(tmp_path):
    def load(path):
        mapped = np.load(path, mmap_mode="r")
        start = len(mapped) // 3
        raw = np.memmap(path, np.int16, "r", 128, (40, 3))[start : start + 2]
        parts = (
            mapped[start : start + 4, 1],
            mapped[-1],
            mapped[99:],
            mapped.sum(),
            raw,
            np.fromfile(path, ">u2", 3, offset=9),
        )
        return [np.array(part, int) for part in parts]

    np.save(tmp_path / "c.npy", PIXELS.astype(np.int16))
    np.save(tmp_path / "f.npy", PIXELS.astype(np.int16).T)
    reads(load, tmp_path, ["c.npy", "f.npy"], returns={"np.load": "int16[N,M,K]"})


def test_an_open_file_keeps_its_place(tmp_path):
    def flow(path):
        with open(path, "rb") as file:
            tag = file.read(4)
            width, height = np.fromfile(file, np.int32, 2)
            values = np.fromfile(file, np.float32, width * height).reshape(height, width)
            file.seek(-1, 2)
            return tag == b"PIEH", values, file.tell(), len(file.read())

    (tmp_path / "a.flo").write_bytes(b"PIEH" + np.int32([3, 2]).tobytes() + np.arange(7, dtype="f").tobytes())
    reads(flow, tmp_path, ["a.flo"])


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


def test_soundfile_reads_stereo_among_mono(tmp_path):
    def read(path):
        sound, rate = soundfile.read(path, dtype="float32")
        if sound.ndim > 1:
            sound = sound[:, 1]
        with open(path, "rb") as file:
            part, _ = soundfile.read(io.BytesIO(file.read()), 4, start=-6, always_2d=True)
        return sound, rate, part, soundfile.info(path).frames

    kinds = ["PCM_U8", "PCM_16", "PCM_24", "PCM_32", "FLOAT", "DOUBLE", "ULAW"]
    for number, kind in enumerate(kinds):
        soundfile.write(tmp_path / f"{kind}.wav", RANDOM.uniform(-1, 1, (11, 1 + number % 2)), 8000, kind)
    names = [f"{kind}.wav" for kind in kinds]
    plain = (tmp_path / "PCM_16.wav").read_bytes()
    (tmp_path / "narrow.wav").write_bytes(plain[:34] + b"\x08" + plain[35:])  # 8 bits, in frames made for 16
    (tmp_path / "unclosed.wav").write_bytes(b"RIFF\x08\0\0\0" + plain[8:40] + bytes(4) + plain[44:])
    reads(read, tmp_path, names[:-1], [names[-1], "narrow.wav", "unclosed.wav"], returns={"sound, rate": "float32[N]"})


def test_a_wav_file_with_two_data_chunks(tmp_path):
    def frames(path):
        with wave.open(path) as sound:
            return np.frombuffer(sound.readframes(9), np.int16)

    wavfile.write(tmp_path / "one.wav", 8000, np.int16([1, 2, 3]))
    for name, chunk in [("tagged.wav", b"JUNK"), ("two.wav", b"data")]:
        body = (tmp_path / "one.wav").read_bytes()[8:] + chunk + b"\4\0\0\0\7\0\7\0"
        (tmp_path / name).write_bytes(b"RIFF" + len(body).to_bytes(4, "little") + body)
    good, bad = ["one.wav", "tagged.wav"], ["two.wav"]
    reads(lambda path: wavfile.read(path), tmp_path, good, bad, returns={"wavfile.read": "int16[N]"})
    reads(lambda path: soundfile.read(path, always_2d=True), tmp_path, good, bad)
    reads(frames, tmp_path, good + bad)


def test_the_wave_module(tmp_path):
    def read(path):
        with tf.io.gfile.GFile(path, "rb") as file, wave.open(file) as sound:
            sound.setpos(2)
            samples = np.frombuffer(sound.readframes(sound.getnframes()), np.int16)
            return samples.reshape(-1, sound.getnchannels()), sound.getframerate()

    wavfile.write(tmp_path / "a.wav", 8000, PIXELS[0].astype(np.int16))
    reads(read, tmp_path, ["a.wav"])
