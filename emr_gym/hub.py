"""Pretrained models, by Hugging Face id or from a folder."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from emr_gym.errors import ArgumentError, EmrGymError, HubError, check_choice
from emr_gym.storage import digest

PRECISIONS = ("float32", "bfloat16", "float16")


def check_device(device: str) -> None:
    if device == "cpu":
        return
    import torch

    try:
        parsed = torch.device(device)
    except (RuntimeError, TypeError):
        raise ArgumentError(f"Unknown device {device!r}. Use 'cpu', 'cuda' or 'cuda:N'.") from None
    check_choice("device", parsed.type, ("cpu", "cuda"))
    if parsed.type == "cuda" and (parsed.index or 0) >= torch.cuda.device_count():
        raise ArgumentError(
            f"Device {device!r} was asked for, but torch finds {torch.cuda.device_count()} CUDA devices. "
            "Use 'cpu', or install a CUDA build of torch on a machine with a GPU."
        )


def cpu_has(precision: str) -> bool:
    import torch

    suffix = {"bfloat16": "bf16", "float16": "fp16"}[precision]
    return any(present for name, present in torch.cpu.get_capabilities().items() if suffix in name)


@contextmanager
def hub_errors(what: str) -> Iterator[None]:
    """Turns the many errors of the hub's client and its HTTP library into one."""
    try:
        yield
    except EmrGymError:
        raise
    except Exception as error:
        cause = (str(error).strip() or type(error).__name__).splitlines()[0]
        raise HubError(
            f"Could not get {what}: {cause}\n"
            "Check the name and the connection to the Hugging Face hub, or point to a local folder."
        ) from error


@dataclass(frozen=True)
class Pretrained:
    """A model at one commit, or a folder in one state."""

    name: str
    commit: str

    @classmethod
    def find(cls, spec: str) -> "Pretrained":
        """`spec` is a folder, a hub id, or `id@revision`."""
        from huggingface_hub import hf_hub_download

        if (folder := Path(spec).expanduser()).is_dir():
            files = sorted(path for path in folder.iterdir() if path.is_file())
            state = [(path.name, path.stat().st_size, path.stat().st_mtime_ns) for path in files]
            return cls(str(folder.resolve()), digest(repr(state)))
        if spec.startswith((".", "~")) or folder.is_absolute():
            raise HubError(f"There is no model folder at {spec}. Check the path.")
        name, _, revision = spec.partition("@")
        with hub_errors(f"the model {name!r}"):
            config = hf_hub_download(name, "config.json", revision=revision or None)
        return cls(name, Path(config).parent.name)

    def __str__(self) -> str:
        """A folder goes by its last name, so that reports and checkpoints hold no path."""
        return f"{Path(self.name).name if Path(self.name).is_absolute() else self.name}@{self.commit}"

    def file(self, filename: str) -> str:
        from huggingface_hub import hf_hub_download

        if Path(self.name).is_dir():
            return str(Path(self.name, filename))
        with hub_errors(f"{filename} of the model {self.name!r}"):
            return hf_hub_download(self.name, filename, revision=self.commit)

    def tokenizer(self) -> Any:
        """The model's `tokenizers.Tokenizer`, with no padding or truncation of its own."""
        tokenizer = self.load("AutoTokenizer").backend_tokenizer
        tokenizer.no_padding()
        tokenizer.no_truncation()
        return tokenizer

    def model(self, auto_class: str, device: str, precision: str) -> tuple[Any, set[str]]:
        """The frozen model, and the names of any weights that its files lack."""
        if device == "cpu" and precision != "float32" and not cpu_has(precision):
            warnings.warn(f"This CPU has no {precision} instructions, so float32 may be faster.", stacklevel=2)
        model, report = self.load(auto_class, dtype=precision, output_loading_info=True)
        return model.to(device).eval().requires_grad_(False), set(report["missing_keys"])

    def load(self, auto_class: str, **options: Any) -> Any:
        import transformers

        revision = None if Path(self.name).is_dir() else self.commit
        with hub_errors(f"the model {self.name!r}"):
            return getattr(transformers, auto_class).from_pretrained(self.name, revision=revision, **options)
