import os
from pathlib import Path

import pytest
import torch
from hypothesis import settings

settings.register_profile("quick", max_examples=40, deadline=None, derandomize=True, database=None)
settings.load_profile("quick")

os.environ["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"  # Read at its import: Ray then keeps to the loopback address.
if "PYTEST_XDIST_WORKER" in os.environ:  # Each worker has one core, and so have the processes that it starts.
    os.environ.setdefault("OMP_NUM_THREADS", "1")
    torch.set_num_threads(1)
REAL_DATA = os.environ.get("EMR_GYM_DATA")


@pytest.fixture(scope="session", autouse=True)
def fresh_machine(tmp_path_factory):
    """Tests see no data and no cache of the user's. Real data is passed by name."""
    with pytest.MonkeyPatch.context() as patch:
        patch.delenv("EMR_GYM_DATA", raising=False)
        patch.setenv("EMR_GYM_CACHE", str(tmp_path_factory.mktemp("cache")))
        patch.setenv("PYTHONPATH", str(Path(__file__).parent), prepend=os.pathsep)
        yield


@pytest.fixture(scope="session")
def real_data():
    def folder(name):
        if not REAL_DATA or not Path(REAL_DATA, name).is_dir():
            pytest.skip(f"needs the real data set in $EMR_GYM_DATA/{name}")
        return Path(REAL_DATA, name)

    return folder


@pytest.fixture
def cuda():
    if not torch.cuda.is_available():
        pytest.skip("needs a CUDA device")
    return "cuda"
