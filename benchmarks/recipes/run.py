"""np2tf at real sizes, beside the best that the original can do.

    python run.py [RECIPE ...] [--group G] [--python] [--seconds S] [--rounds N] [--json FILE] [--at-least MEAN WORST]

The peer is the original in one process for each core, with its libraries on one thread each and nothing sent
between processes. No PyTorch DataLoader or Grain pipeline can beat that, on any number of cores. So the headline,
`x ideal`, says whether a user is better off with np2tf than with worker processes. `x numpy_function` is the
gain over a parallel map in one process. Each ratio is the median over rounds in which all take turns.
A recipe that is refused counts as its original under `numpy_function`. Each recipe runs in a process of its own.
`--python` converts nothing, and measures np2tf's own worker processes.
"""

import argparse
import json
import multiprocessing
import os
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from importlib import import_module
from pathlib import Path

sys.dont_write_bytecode = True
os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
os.environ["NO_ALBUMENTATIONS_UPDATE"] = "1"
os.environ["OPENBLAS_NUM_THREADS"] = os.environ["OMP_NUM_THREADS"] = "1"

import cv2  # noqa: E402
import numpy as np  # noqa: E402

CORES = len(os.sched_getaffinity(0))


def photo(rng, height, width):
    """Detail at every scale, so that it compresses as a photograph does: about 100 kB at 500 by 375."""
    layers = [cv2.resize(rng.normal(size=(n, n, 3)), (width, height)) * n**-0.35 for n in (4, 16, 64, 256)]
    return np.clip(128 + 90 * sum(layers), 0, 255).astype(np.uint8)


def photos(height, width):
    return lambda rng, folder: photo(rng, height, width)


def jpeg(rng, folder):
    height, width = rng.permutation([500, rng.integers(300, 420)])
    path = f"{folder}/{rng.integers(1 << 60)}.jpg"
    cv2.imwrite(path, photo(rng, height, width), [cv2.IMWRITE_JPEG_QUALITY, 95])
    return path.encode()


def classes(*shape):
    return lambda rng, folder: rng.integers(0, 4, shape, np.uint8)


def noise(*shape):
    return lambda rng, folder: rng.standard_normal(shape, np.float32)


def boxes(rng, folder):
    return np.sort(rng.uniform(0, 640, (20, 2, 2)), 1).reshape(20, 4).astype(np.float32)


# name: (module, batch size, a maker for each argument)
RECIPES = {
    "imagenet_opencv": ("recipes", 64, [jpeg]),
    "imagenet_pillow": ("recipes", 64, [jpeg]),
    "resized_crop": ("recipes", 64, [photos(375, 500)]),
    "segmentation": ("recipes", 16, [photos(512, 512), classes(512, 512)]),
    "detection": ("recipes", 16, [photos(640, 640), boxes]),
    "two_views": ("recipes", 64, [photos(256, 256)]),
    "noise_and_erase": ("recipes", 64, [photos(256, 256)]),
    "log_mel": ("recipes", 32, [noise(160_000)]),
    "volume_patch": ("recipes", 4, [noise(128, 128, 128), classes(128, 128, 128)]),
    "point_cloud": ("recipes", 32, [noise(16384, 3)]),
    "ecg": ("recipes", 64, [noise(12, 5000)]),
    "rand_augment": ("library_recipes", 64, [photos(224, 224)]),
    "albumentations_classify": ("library_recipes", 64, [photos(375, 500)]),
    "albumentations_segment": ("library_recipes", 16, [photos(512, 512), classes(512, 512)]),
    "librosa_mel": ("library_recipes", 32, [noise(80_000)]),
}


def load(name, folder):
    module, batch_size, makers = RECIPES[name]
    rng = np.random.default_rng(0)
    rows = [tuple(make(rng, folder) for make in makers) for _ in range(2 * batch_size)]
    return getattr(import_module(module), name), rows, batch_size


def timed(step, seconds):
    """Steps per second. The warm-up also drains whatever ran ahead."""
    step()
    for duration in (seconds / 2, seconds):
        count, start = 0, time.perf_counter()
        while time.perf_counter() - start < duration or count < 3:
            step()
            count += 1
    return count / (time.perf_counter() - start)


def worker(name, pipe):
    cv2.setNumThreads(1)
    with tempfile.TemporaryDirectory() as folder:
        function, rows, batch_size = load(name, folder)
        first = function(*rows[0])
        batch = [np.empty((batch_size, *part.shape), part.dtype) for part in parts(first)]

        def fill():
            for place, index in enumerate(np.random.randint(0, len(rows), batch_size)):
                for column, part in zip(batch, parts(function(*rows[index]))):
                    column[place] = part

        pipe.send("ready")
        while seconds := pipe.recv():
            pipe.send(timed(fill, seconds))


def parts(result):
    return result if isinstance(result, tuple) else (result,)


def measure(name, seconds, rounds, in_python, folder):
    context = multiprocessing.get_context("spawn")
    pipes = [context.Pipe() for _ in range(CORES)]
    workers = [context.Process(target=worker, args=(name, theirs), daemon=True) for _, theirs in pipes]
    for process in workers:
        process.start()

    import by_hand
    import tensorflow as tf

    import np2tf

    function, rows, batch_size = load(name, folder)
    samples = tf.data.Dataset.from_tensor_slices(tuple(map(np.stack, zip(*rows)))).cache().repeat()
    first = parts(function(*rows[0]))
    dtypes = [part.dtype for part in first]
    wrapped = samples.map(lambda *row: tuple(tf.numpy_function(function, row, dtypes)), tf.data.AUTOTUNE)
    datasets = {"numpy_function": wrapped.batch(batch_size)}
    if hasattr(by_hand, name):
        datasets["by_hand"] = getattr(by_hand, name)(samples, batch_size)
    for ours, _ in pipes:
        ours.recv()

    start, note = time.perf_counter(), ""
    try:
        given, options = (np2tf.python(function), {"workers": CORES}) if in_python else (function, {})
        datasets["np2tf"] = np2tf.pipeline(given, samples, batch_size=batch_size, drop_remainder=True, **options)
        found = [(tuple(part.shape), part.numpy().dtype) for part in parts(next(iter(datasets["np2tf"])))]
        assert found == [((batch_size, *part.shape), part.dtype) for part in first], found
    except np2tf.ConversionError as error:
        datasets["np2tf"], note = datasets["numpy_function"], f"refused: {str(error).splitlines()[0][:70]}"
    first_batch = time.perf_counter() - start

    rates = {label: [] for label in ("ideal", *datasets)}
    for _ in range(rounds):
        for label, dataset in datasets.items():
            rates[label].append(timed(iter(dataset.prefetch(1)).get_next, seconds))
        for ours, _ in pipes:
            ours.send(seconds)
        rates["ideal"].append(sum(ours.recv() for ours, _ in pipes))
    for process, (ours, _) in zip(workers, pipes):
        ours.send(0)
        process.join()

    def against(peer, label="np2tf"):
        return statistics.median(a / b for a, b in zip(rates[label], rates[peer]))

    return {
        "ideal_per_second": statistics.median(rates["ideal"]) * batch_size,
        "ideal": against("ideal"),
        "numpy_function": against("numpy_function"),
        "by_hand": against("ideal", "by_hand") if "by_hand" in rates else None,
        "first_batch": first_batch,
        "peak_mb": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024,
        "note": note,
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("names", nargs="*", metavar="RECIPE", help=", ".join(RECIPES))
    parser.add_argument("--group", choices=["plain", "libraries"], help="those in recipes.py, or in library_recipes.py")
    parser.add_argument("--python", action="store_true")
    parser.add_argument("--seconds", type=float, default=1)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--at-least", type=float, nargs=2, default=(0, 0), metavar=("MEAN", "WORST"))
    parser.add_argument("--json", type=Path)
    parser.add_argument("--alone", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.alone:
        with tempfile.TemporaryDirectory() as folder:
            print(json.dumps(measure(options.names[0], options.seconds, options.rounds, options.python, folder)))
        return

    table = {}
    print(f"{'':24} ideal/s  x ideal  x numpy_function  first batch  peak MB  by hand, x ideal")
    for name in options.names or RECIPES:
        if options.group and RECIPES[name][0].endswith("library_recipes") != (options.group == "libraries"):
            continue
        command = [
            sys.executable,
            sys.argv[0],
            name,
            "--alone",
            f"--seconds={options.seconds}",
            f"--rounds={options.rounds}",
        ]
        run = subprocess.run(command + ["--python"] * options.python, capture_output=True, text=True)
        if run.returncode:
            sys.exit(f"{run.stderr[-3000:]}\n{name} failed with status {run.returncode}")
        row = table[name] = json.loads(run.stdout.splitlines()[-1])
        remark = row["note"] or (f"{row['by_hand']:.2f}" if row["by_hand"] else "")
        print(
            f"{name:24}{row['ideal_per_second']:8,.0f}{row['ideal']:9.2f}{row['numpy_function']:18.2f}"
            f"{row['first_batch']:11.1f} s{row['peak_mb']:9}  {remark}",
            flush=True,
        )
        if options.json:
            options.json.write_text(json.dumps(table, indent=1))
    ratios = {name: row["ideal"] for name, row in table.items()}
    mean, worst = statistics.geometric_mean(ratios.values()), min(ratios, key=ratios.get)
    refused = sum(bool(row["note"]) for row in table.values())
    print(f"geometric mean {mean:.2f}x ideal workers, worst {ratios[worst]:.2f}x ({worst}), {refused} refused")
    sys.exit(0 if mean >= options.at_least[0] and ratios[worst] >= options.at_least[1] and not refused else 1)


if __name__ == "__main__":
    main()
