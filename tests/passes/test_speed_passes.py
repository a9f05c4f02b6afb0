"""The forms that exist for speed give what the plain ones give."""

import numpy as np
import pytest
import tensorflow as tf
from helpers import agrees_on, assert_same, at_any_size, generate, in_graph
from scipy import signal

import np2tf
from np2tf.compiler import compile_function
from np2tf.ir import cost
from np2tf.signature import STRING, Options, Spec

RNG = np.random.default_rng(0)


@pytest.fixture
def always_fuse():
    with at_any_size():
        yield


def costly_branch(x):
    if np.random.rand() < 0.4:
        return np.sort(x + np.random.randn(200))
    return x


@pytest.mark.parametrize("jit", [True, False])
def test_a_costly_branch_runs_on_its_own_rows(jit):
    rows = RNG.random((37, 200))
    module, source = generate(costly_branch, rows[0], options=Options(jit=jit))
    assert ("jit_compile" in source, "_stitch" in source) == (jit, not jit)
    expected = np.stack([module.f(row, seed=k) for k, row in enumerate(rows)])
    for count in (37, 1, 0):
        assert_same(module.f_batch(rows[:count], seed=np.arange(count)), expected[:count])


def ties_and_nan(x, index):
    out = np.zeros(8)
    out[index] = x  # the last write wins
    order = np.argsort(x, kind="stable")
    long_order = np.argsort(np.tile(x, 5), kind="stable")
    return out, order, long_order, np.searchsorted(x[order], x, "right"), x.max(), np.maximum(x, 1), x.argmin()


def test_xla_keeps_ties_nan_and_the_order_of_writes(always_fuse):
    values = [0.0, -0.0, 1.0, np.nan, np.inf, -2.0]
    samples = [(RNG.choice(values, 12), RNG.integers(-8, 8, 12)) for _ in range(5)]
    assert "jit_compile" in agrees_on(ties_and_nan, samples)


def chase(table):
    at = 0
    for _ in range(6):
        at = int(table[at])
    return at


def test_a_check_inside_a_fused_loop_still_fails(always_fuse):
    good, bad = np.array([1, 2, 0]), np.array([1, 7, 0])
    module, source = generate(chase, good)
    assert "jit_compile" in source
    assert_same(in_graph(module.f_batch, (np.stack([good, good]),)), np.array([0, 0]))
    with pytest.raises(tf.errors.InvalidArgumentError, match="IndexError"):
        in_graph(module.f_batch, (np.stack([good, bad]),))


def by_number(x, k):
    if k == 3:
        y = x + 1
    elif k == 0:
        y = x[::-1]
    elif k == 7:
        y = x * x
    else:
        y = x
    return y


def test_an_elif_chain_is_one_switch():
    source = agrees_on(by_number, [(RNG.random(4), np.int64(k)) for k in (3, 0, 7, 1, -1)])
    assert source.count("tf.switch_case(") == 1 and "tf.cond(" not in source


def two_dtypes(x):
    if x[0] > 100:
        x = x / 2
    return ((x + 200) * 2).astype(np.float32)


def test_what_follows_a_change_of_dtype_joins_its_branch():
    assert agrees_on(two_dtypes, [(np.uint8([k, 90]),) for k in (7, 200)]).count("tf.cond(") == 1


def normalised(image, weights):
    scaled = (image / 255 - np.array([0.4, 0.5, 0.6])) * 2
    return scaled - scaled.mean() if image[0, 0] > 100 else scaled, weights / 3


def test_float32_narrows_what_numpy_widened_and_nothing_else():
    image, weights = RNG.integers(0, 256, (5, 3), np.uint8), RNG.random(4)
    module, source = generate(normalised, image, weights, options=Options(float32=True))
    expected = normalised(image, weights)
    assert_same(module.f(image, weights), (expected[0].astype(np.float32), expected[1]))
    assert "tf.cast(image, tf.float64)" not in source


def test_float32_spares_what_it_would_ruin():
    b, a = signal.butter(5, 0.004, "high")

    def delicate(x):
        filtered = signal.lfilter(b, a, x, zi=signal.lfilter_zi(b, a) * x[0])[0]
        return signal.filtfilt(b, a, x), filtered, np.log(x / 255 + 1e-100 if x[1] else x + 1.0)

    x = np.arange(3, 900, dtype=np.int64).astype(np.uint8)
    module, _ = generate(delicate, x, options=Options(float32=True))
    assert_same(module.f(x), tuple(part.astype(np.float32) for part in delicate(x)))


def test_a_chain_of_tests_on_an_integer_past_int64():
    def chosen(x, k):
        if k == 2**63 + 5:
            return x + 1
        return x * 3 if k == 1 else x

    agrees_on(chosen, [(np.ones(2), np.uint64(k)) for k in (0, 1, 2**63 + 5)], batch=False)


def decode_and_crop(path, label):
    image = tf.io.decode_png(tf.io.read_file(path), 3).numpy()
    top = np.random.randint(image.shape[0] - 7)
    crop = np.resize(image[top : top + 8, :8], (8, 8, 3))
    return crop / 255 + np.random.randn(8, 8, 3), label


def test_decoding_is_per_sample_and_the_arithmetic_per_batch(tmp_path):
    first, second = compile_function(decode_and_crop, (Spec(STRING, ()), Spec(np.dtype("int32"), ())), {}).stages(2)
    assert [node.attrs["sampler"].dtype.kind for node in first.body.walk() if "sampler" in node.attrs] == ["i"]
    assert second.batched
    paths = [str(tmp_path / f"{k}.png") for k in range(3)]
    for k, path in enumerate(paths):
        tf.io.write_file(path, tf.io.encode_png(RNG.integers(0, 256, (9 + k, 10, 3), np.uint8)))
    source = (paths, np.int32([4, 5, 6]))
    staged, whole = (np2tf.pipeline(decode_and_crop, source, size, seed=1) for size in (2, None))
    assert_same(list(staged.unbatch().as_numpy_iterator()), list(whole.as_numpy_iterator()))


def nearest_others(points):
    return np.array([np.sort(np.abs(points - points[i]) + np.random.rand())[1] for i in range(len(points))])


def test_a_loop_too_large_to_vectorise_whole_goes_in_chunks(always_batch):
    points = RNG.random((3, 301))
    assert "vectorised, 217 iterations at a time" in np2tf.explain(nearest_others, points)
    np2tf.check(nearest_others, points, count=3)


def strokes(image, ends):
    counts = np.zeros((40, 40), np.int32)
    for k in range(ends[0] % 7):
        rows = (np.arange(5) * ends[k]) % 30
        for shift in range(ends[k] % 3):  # a number of writes that differs from one iteration to the next
            image[rows + shift, k + 1] = k + 1
        if ends[k] % 2:
            counts[ends[k] % 4][1 : 1 + ends[k + 1] % 3] += 1
    return image, counts


def test_writes_in_a_loop_become_one_scatter_each():
    samples = [(np.zeros((40, 40, 3), np.uint8), RNG.integers(0, 99, 8) * 7 + k) for k in (6, 0, 5, 3)]
    source = agrees_on(strokes, samples)
    assert "_loop(" not in source


def gamma(image, power):
    return (255 * (image / 255) ** power).astype(np.uint8), np.log1p(image.astype(np.float32)) * 2


def test_a_costly_function_of_bytes_is_looked_up():
    source = agrees_on(gamma, [(RNG.integers(0, 256, (40, 40), np.uint8), np.float64(k)) for k in (0.5, 1, 2.2)])
    assert source.count("tf.math.log1p(") == 1  # per sample; the batch has a constant table


def colours(image, matrix):
    mixed = image @ matrix
    mixed = np.dstack([mixed[..., 2], mixed[..., 0] * 2, mixed.mean(-1)]) - mixed.mean((0, 1))
    return mixed[(np.arange(20) * int(matrix[0, 0] * 9)) % 16] + mixed[::-1].std((0, 1))


def test_channels_under_xla(always_fuse):
    assert "_stored(" in agrees_on(colours, [(RNG.random((16, 20, 3)), RNG.random((3, 3))) for _ in range(3)])


def blurred(image):
    return np.sqrt(np.cumsum(image * np.random.rand(), 0)).astype(np.float32)[::4]


@pytest.fixture
def always_batch(monkeypatch):
    monkeypatch.setattr(cost, "LARGE_SAMPLE", float("inf"))


@pytest.mark.parametrize(("size", "drop"), [(16, True), (23, False)])
def test_a_large_batch_is_worked_on_in_parts(always_batch, size, drop):
    images = RNG.integers(0, 256, (25, 256, 256), np.uint8)
    assert '"rows_at_once": (4, 4)' in np2tf.auto(blurred).source("uint8[256,256]")
    parts, whole = (np2tf.pipeline(blurred, images, rows, drop, seed=1) for rows in (size, None))
    batches = list(parts.as_numpy_iterator())
    assert [len(batch) for batch in batches] == ([16] if drop else [23, 2])
    assert_same(np.concatenate(batches), np.stack(list(whole))[: 16 if drop else 25])


def running_total(image):
    return np.cumsum(image * np.float32(np.random.rand()), 0) / 255


@pytest.mark.parametrize("pools", [False, True])
def test_few_intermediates_are_worth_parts_only_under_malloc(always_batch, monkeypatch, pools):
    def memory_info(device):
        if not pools:
            raise ValueError(f"Allocator stats not available for device {device!r}")

    monkeypatch.setattr(tf.config.experimental, "get_memory_info", memory_info)
    images = RNG.integers(0, 256, (32, 512, 512), np.uint8)
    batched, single = (np2tf.pipeline(running_total, images, rows, seed=1) for rows in (16, None))
    graph = tf.compat.v1.GraphDef.FromString(batched._as_serialized_graph().numpy())
    stacks_parts = any(node.op == "TensorListStack" for each in graph.library.function for node in each.node_def)
    assert stacks_parts != pools
    assert_same(np.concatenate(list(batched)), np.stack(list(single)))


def test_a_reshaped_result_is_no_reason_for_parts(always_batch):
    def neighbours(frames):
        return frames[np.clip(np.arange(300)[:, None] + np.arange(-5, 6), 0, 299)].reshape(300, -1)

    assert '"rows_at_once": (' not in np2tf.auto(neighbours).source("float32[300,40]")


def drifting(frames):
    top, crops, later = 3, [], []
    for frame in frames:
        crops.append(frame[top : top + 8])
        later.insert(0, top)
        top = np.clip(top + int(frame[0] * 5) - 2, 0, 4)
    return np.stack(crops), np.array(later)


def test_carried_positions_and_lengths_have_bounds():
    source = agrees_on(drifting, [(RNG.random((9, 12)),) for _ in range(3)])
    assert "_padded_stack" not in source and "resized=" not in source[source.index("def f_batch") :].split("def _")[0]


def by_blocks(x):
    for start in range(0, 30, 6):
        x[start : start + 6] = np.cumsum(x[start : start + 6]) + x[0]
    return x


def test_a_write_that_moves_with_a_fused_loop(monkeypatch):
    monkeypatch.setattr(cost, "WORTH_FUSING", 0)
    assert "jit_compile" in agrees_on(by_blocks, [(RNG.random(30),) for _ in range(3)])
