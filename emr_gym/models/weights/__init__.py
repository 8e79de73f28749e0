"""The solvers that `emr train-solver` trains: their files, and the ones that are shipped here."""

from pathlib import Path
from typing import Any

from emr_gym.errors import MissingDataError
from emr_gym.files.storage import digest, load_arrays, once_per_file

VERSIONS = {"memn2n": 1, "memnn": 1, "multi-stream": 1}
SHIPPED = ("memn2n", "memn2n-all", "memnn", "memnn-babi", "multi-stream-synthetic")


def handles(spec: str) -> bool:
    return spec in SHIPPED or spec.endswith(".safetensors") or Path(spec).expanduser().is_file()


def load(spec: str, device: str = "cpu") -> Any:
    """A shipped solver by name, or a file. The memory networks are too small to gain from a GPU."""
    path = Path(__file__).parent / f"{spec}.safetensors" if spec in SHIPPED else Path(spec).expanduser()
    if not path.is_file():
        raise MissingDataError(f"There is no file {path}. Check the path, or make one with `emr train-solver`.")
    return _read(path, device)


@once_per_file
def _read(path: Path, device: str) -> Any:
    arrays, header = load_arrays(path, VERSIONS)
    name = f"{header['kind']}@{digest(b''.join(arrays[key].tobytes() for key in sorted(arrays)))[:12]}"
    if header["kind"] == "memn2n":
        from emr_gym.models.memory_networks.memn2n import MemN2N

        return MemN2N(header["words"], arrays["embeddings"], arrays["times"], name)
    if header["kind"] == "memnn":
        from emr_gym.models.memory_networks.memnn import MemNN

        return MemNN.restore(arrays, header, name)
    from emr_gym.models.multi_stream import MultiStream

    return MultiStream.restore(arrays, header, name).to(device)
