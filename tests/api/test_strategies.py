import contextlib
import json
import os
import socket
import subprocess
import sys

JOB = """
import json, sys, keras, numpy as np, tensorflow as tf, np2tf

if sys.argv[1] == "mirrored":
    cpu = tf.config.list_physical_devices("CPU")[0]
    tf.config.set_logical_device_configuration(cpu, [tf.config.LogicalDeviceConfiguration()] * 2)
    strategy = tf.distribute.MirroredStrategy(["CPU:0", "CPU:1"])
else:
    strategy = tf.distribute.MultiWorkerMirroredStrategy()
keras.utils.set_random_seed(1)

@np2tf.auto
def drawn(row):
    return row, np.random.rand()

rows = tf.data.Dataset.range(22)
forms = {
    "map": rows.map(drawn).batch(8),
    "batched": rows.batch(8).map(drawn.batched),
    "pipeline": np2tf.pipeline(drawn, np.arange(22), 8, shuffle=True),
    "seeded": np2tf.pipeline(drawn, np.arange(22), 8, shuffle=True, seed=3),
}
seen = {}
for name, dataset in forms.items():
    shared = strategy.experimental_distribute_dataset(dataset)
    parts = [part for _ in range(2) for batch in shared for part in strategy.experimental_local_results(batch)]
    seen[name] = [(int(row), float(value)) for part in parts for row, value in zip(*part)]
print(json.dumps(seen))
"""


def run(tmp_path, strategy, environments):
    (tmp_path / "job.py").write_text(JOB)
    command = [sys.executable, tmp_path / "job.py", strategy]
    jobs = [subprocess.Popen(command, env={**os.environ, **extra}, stdout=subprocess.PIPE) for extra in environments]
    try:
        return [json.loads(job.communicate(timeout=300)[0]) for job in jobs]
    finally:
        for job in jobs:
            job.kill()


def assert_two_fresh_epochs(workers):
    for form in workers[0]:
        rows, values = zip(*(pair for worker in workers for pair in worker[form]))
        assert sorted(rows) == sorted([*range(22)] * 2), form
        assert len(set(values)) == 44, form


def test_mirrored_strategy(tmp_path):
    assert_two_fresh_epochs(run(tmp_path, "mirrored", [{}]))


def test_multi_worker_mirrored_strategy(tmp_path):
    with contextlib.ExitStack() as stack:
        ports = [stack.enter_context(socket.create_server(("localhost", 0))).getsockname()[1] for _ in range(2)]
    cluster = {"worker": [f"localhost:{port}" for port in ports]}
    configs = [{"cluster": cluster, "task": {"type": "worker", "index": index}} for index in range(2)]
    assert_two_fresh_epochs(run(tmp_path, "multi", [{"TF_CONFIG": json.dumps(config)} for config in configs]))
