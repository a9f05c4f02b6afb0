import numpy as np
import pytest

DATASET = """
import keras
import numpy as np

class Squares(keras.utils.PyDataset):
    def __init__(self, count=10, size=4):
        super().__init__()
        self.x, self.size = np.arange(count) ** 2, size

    def __len__(self):
        return -(-len(self.x) // self.size)

    def __getitem__(self, index):
        return self.x[index * self.size : (index + 1) * self.size] + 1

    def on_epoch_end(self):
        np.random.shuffle(self.x)
"""
IN_MAIN = "def main(epochs):\n    model.fit(Squares(COUNT), validation_data=Squares(epochs))\nCOUNT = 6\n"


@pytest.mark.parametrize(
    ("use", "named", "name", "last"),
    [
        ("train = Squares(6)\nmodel.fit(train)\n", "", "train", [17, 26]),
        ("train = Squares(6)\n", ":Squares", "squares", [17, 26]),
        (IN_MAIN, ":Squares", "squares", [17, 26]),
        ("", ":Squares", "squares", [17, 26, 37, 50]),
        ("", ":Squares(5)", "squares", [17]),
    ],
)
def test_a_dataset_is_found_and_converted(np2tf, write, run_file, use, named, name, last):
    write("train.py", DATASET + use)
    assert "`on_epoch_end` is not in the file" in np2tf("convert", f"train.py{named}").output
    assert list(run_file("train_tf.py")[f"{name}_pipeline"](range(2), None))[1].numpy().tolist() == last


def test_a_dataset_that_reads_files_needs_no_types_and_is_checked(np2tf, write):
    for number in range(3):
        np.save(f"{number}.npy", np.full((2, 3), number, np.float32))
    source = "class Scans:\n    def __len__(self):\n        return 3\n\n    def __getitem__(self, k):\n"
    write("scans.py", f"import numpy as np\n\n{source}        return np.load(f'{{k}}.npy') * 2\n\nscans = Scans()\n")
    assert "equal" in np2tf("check", "scans.py", "-n", "3").output


def test_an_empty_dataset_is_named(np2tf, write):
    write("train.py", DATASET)
    assert "has no items" in np2tf("convert", "train.py:Squares(0)", status=1).output
