import gc
import os
from pathlib import Path

os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
os.environ.setdefault("NP2TF_VERIFY", "1")
# librosa compiles with Numba. Two processes that fill one cache at once can leave code in it that crashes.
os.environ["NUMBA_CACHE_DIR"] = str(Path(__file__).parents[1] / ".numba" / os.environ.get("PYTEST_XDIST_WORKER", "gw0"))
gc.set_threshold(20_000)  # tracing makes millions of objects, and Python would look for cycles after every 700


def pytest_collection_finish():
    """The libraries' own objects live to the end, so no collection needs to walk them."""
    gc.freeze()
