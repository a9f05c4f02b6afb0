import pathlib

import keras
import numpy as np
import pytest
import tensorflow as tf

import np2tf

IMAGES = np.random.default_rng(0).random((100, 4, 3), np.float32)


class Images:
    def __init__(self, images=IMAGES):
        self.images, self.size = images, [2, 3]
        self.gains = [0.5 + k for k in range(len(images))]
        self.entries = [(f"{k}.jpg", k % 7) for k in range(len(images))]
        self.masks = list(images > 0.5)

    def __len__(self):
        return len(self.entries)

    def __getitem__(self, index):
        path, label = self.entries[index]
        image = self.images[index, : self.size[0]] * self.gains[index]
        return {"image": image, "label": label, "path": path, "mask": ~self.masks[index]}


class Subset:
    def __init__(self, dataset, indices):
        self.dataset, self.indices = dataset, indices

    def __len__(self):
        return len(self.indices)

    def __getitem__(self, index):
        return self.dataset[self.indices[index]]


class Batches(keras.utils.PyDataset):
    def __init__(self):
        super().__init__()
        self.rows, self.order, self.size = np.arange(22.0) * 2, np.arange(22), 8

    def __len__(self):
        return 3

    def __getitem__(self, index):
        chosen = self.order[index * self.size : (index + 1) * self.size]
        return self.rows[chosen], chosen


class Rotated(Batches):
    def on_epoch_end(self):
        self.order = np.roll(self.order, 1)


def joined(dataset, key):
    return np.concatenate([batch[key] for batch in dataset.as_numpy_iterator()])


@pytest.mark.parametrize("dataset", [Images(), Subset(Images(), list(range(99, 0, -7)))])
def test_items_match_the_originals(dataset):
    converted = np2tf.pipeline(dataset, batch_size=32)
    assert len(converted) == -(-len(dataset) // 32)
    for key in ("image", "label", "mask"):
        expected = np.array([dataset[index][key] for index in range(len(dataset))])
        np.testing.assert_array_equal(joined(converted, key), expected, strict=True)
    assert joined(converted, "path")[3].decode() == dataset[3]["path"]


def test_the_data_is_neither_in_the_functions_nor_walked_for_each_item():
    def functions(count):
        graph = np2tf.pipeline(Images(np.zeros((count, 4, 3), np.float32)))._as_serialized_graph()
        return tf.compat.v1.GraphDef.FromString(graph.numpy()).library

    small, large = functions(200), functions(5000)
    assert large.ByteSize() < small.ByteSize() * 1.1
    assert not {node.op for function in large.function for node in function.node_def} & {"Range", "While"}


def test_a_function_follows_the_items_in_a_new_order_each_epoch():
    converted = np2tf.pipeline(lambda item: {"path": item["path"], "next": item["label"] + 1}, Images(), shuffle=True)
    first, second = joined(converted, "path"), joined(converted, "path")
    assert sorted(first) == sorted(second) and len(set(first)) == 100 and list(first) != list(second)


def test_an_object_with_no_arrays():
    class Squares:
        def __len__(self):
            return 5

        def __getitem__(self, index):
            return (index**2,)

    assert joined(np2tf.pipeline(Squares()), 0).tolist() == [0, 1, 4, 9, 16]


def test_a_keras_dataset_is_batched_already():
    assert [len(rows) for rows, _ in np2tf.pipeline(Batches())] == [8, 8, 6]
    np.testing.assert_array_equal(joined(np2tf.pipeline(Batches()), 0), np.arange(22.0) * 2)


def test_samples_of_an_inner_dataset_are_stacked_by_field():
    class Loader(Batches):
        inner = Images()

        def __getitem__(self, index):
            items = [self.inner[k] for k in self.order[index * self.size : (index + 1) * self.size]]
            pairs = [(item["image"], item["label"]) for item in items]
            return tuple(np.stack(field) for field in zip(*pairs))

    expected = np.concatenate([Loader()[index][0] for index in range(3)])
    np.testing.assert_array_equal(joined(np2tf.pipeline(Loader()), 0), expected, strict=True)


def test_a_hook_that_is_no_shuffle_is_refused_or_honoured():
    with pytest.raises(np2tf.ConversionError, match="on_epoch_end"):
        np2tf.pipeline(Rotated())
    converted = np2tf.pipeline(Rotated(), fallback=True)
    assert [joined(converted, 1)[0] for _ in range(3)] == [0, 21, 20]


def test_a_hook_may_change_rows_that_no_tensor_holds():
    class Reversed(Batches):
        def __getitem__(self, index):
            return np.array([len(self.paths[index].name)])

        def on_epoch_end(self):
            self.paths.reverse()

    dataset = Reversed()
    dataset.paths = [pathlib.Path("a" * count) for count in (1, 2, 3)]
    assert np.ravel(list(np2tf.pipeline(dataset, fallback=True).repeat(2))).tolist() == [1, 2, 3, 3, 2, 1]


def test_a_setting_changed_between_epochs_is_never_frozen():
    class Growing(Batches):
        def on_epoch_end(self):
            self.size += 1

    class Hiding(Batches):
        def on_epoch_end(self):
            vars(self)["size"] += 1

    assert [len(rows) for rows, _ in np2tf.pipeline(Growing(), fallback=True).repeat(2)] == [8, 8, 6, 9, 9, 4]
    with pytest.raises(tf.errors.OpError, match="fixed in the graph"):
        list(np2tf.pipeline(Hiding(), fallback=True).repeat(2))


def test_writes_to_the_object_are_refused():
    class Counting(Images):
        def __getitem__(self, index):
            self.last = index
            return index

    class Spoiling(Images):
        def __getitem__(self, index):
            image = self.images[index]
            image += 1
            return image

    class SpoilingAList(Images):
        def __getitem__(self, index):
            mask = self.masks[index]
            mask[0] = False
            return mask

    for kind in (Counting, Spoiling, SpoilingAList):
        with pytest.raises(np2tf.ConversionError, match="this changes"):
            np2tf.pipeline(kind())
