import numpy as np
import pytest
import tensorflow as tf

import np2tf

LABELS = np.array([1, 2, 4242, 3, 4, 5, 777])
PATHS = [f"{letter}.jpg" for letter in "abcdefg"]
WEIGHTS = np.arange(10.0)


def asserted(path, label):
    assert label < 10, f"bad label {label} in {path}"
    return label


def raised(path, label):
    if label / 4 > 10:
        raise ValueError("%s is too large" % (label / 4))  # noqa: UP031
    return label


def in_a_loop(path, label):
    for step in range(8):
        if label + step > 4244:
            raise ValueError("step {} of {}".format(step, (label, 8)))  # noqa: UP032
    return label


def looked_up(path, label):
    return WEIGHTS[label]


@pytest.mark.parametrize("size", [None, 4])
@pytest.mark.parametrize(
    ("function", "text"),
    [
        (asserted, "bad label 4242 in c.jpg"),
        (raised, "1060.5 is too large"),
        (in_a_loop, r"step 3 of \(4242, 8\)"),
        (looked_up, "IndexError"),
    ],
)
def test_an_error_has_its_values_and_names_the_sample(function, text, size):
    with pytest.raises(tf.errors.OpError, match=rf"{text}.*in sample\] \[2\] \[c.jpg\]"):
        list(np2tf.pipeline(function, (PATHS[:6], LABELS[:6]), size, shuffle=True))


def test_a_sample_of_a_dataset_is_named():
    with pytest.raises(tf.errors.OpError, match=r"in sample\] \[2\] \[c.jpg\]"):
        list(np2tf.pipeline(looked_up, tf.data.Dataset.from_tensor_slices((PATHS, LABELS)), 2))


@pytest.mark.parametrize("seed", [None, 1])
@pytest.mark.parametrize("form", [tuple, tf.data.Dataset.from_tensor_slices])
def test_skipping_drops_only_the_bad_samples_and_reports_them(form, seed, capfd):
    def noisy(path, label):
        return {"weight": WEIGHTS[label], "noise": np.random.rand(2)}

    dataset = np2tf.pipeline(noisy, form((PATHS, LABELS)), 2, seed=seed, on_error="skip")
    assert [batch["weight"].tolist() for batch in dataset.as_numpy_iterator()] == [[1, 2], [3, 4], [5]]
    reports = [line for line in capfd.readouterr().err.splitlines() if line.startswith("np2tf")]
    assert reports == ['np2tf: skipped the sample 2 "c.jpg"', 'np2tf: skipped the sample 6 "g.jpg"']
    assert dataset.element_spec["noise"].shape == [None, 2]


@pytest.mark.filterwarnings("error::UserWarning")
def test_a_check_that_the_users_own_xla_drops_is_named():
    weight = np2tf.auto(lambda label: WEIGHTS[label])
    with pytest.raises(UserWarning, match="jit_compile=True drops this check.*IndexError"):
        tf.function(lambda labels: weight.batched(labels), jit_compile=True)(tf.constant([0, 7]))
