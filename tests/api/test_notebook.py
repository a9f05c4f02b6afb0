import pytest
from jupyter_client.manager import KernelManager

DEFINITION = """
%config InteractiveShell.xmode = "Plain"
@np2tf.auto
def scaled(x):
    return helper(x) * GAIN + {}
"""
RUN = "print(int(next(iter(tf.data.Dataset.from_tensors(np.int64(3)).map(scaled)))))"


@pytest.fixture
def cell(tmp_path, monkeypatch):
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path))
    manager = KernelManager(connection_file=str(tmp_path / "kernel.json"), ip="127.0.0.1")
    manager.start_kernel()
    client = manager.client()
    client.start_channels()

    def run(code):
        shown = []
        reply = client.execute_interactive(
            code, output_hook=lambda message: shown.append(message["content"]), timeout=300
        )
        return (
            reply["content"].get("evalue")
            or "".join(part["text"] for part in shown if part.get("name") == "stdout").strip()
        )

    try:
        client.wait_for_ready(300)
        yield run
    finally:
        client.stop_channels()
        manager.shutdown_kernel(now=True)


def test_cells_that_are_edited_and_run_again(cell):
    assert cell("import numpy as np, tensorflow as tf, np2tf\nGAIN = 2\ndef helper(x):\n    return x + 1") == ""
    assert cell(DEFINITION.format(0) + RUN) == "8"
    assert cell(DEFINITION.format(100) + RUN) == "108"
    assert cell(f"GAIN = 3\n{RUN}") == "112"
    assert cell(f"helper = lambda x: x - 1\n{RUN}") == "106"
    assert "return input('log')" in cell(f"def helper(x):\n    return input('log')\n{RUN}")
    assert "source of `helper` cannot be found" in cell(f"exec('def helper(x): return x')\n{RUN}")
