"""A reader's model with int8 weights, run by ONNX Runtime. It is converted once, and kept in the cache."""

import logging
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from types import SimpleNamespace
from typing import Any

import torch

from emr_gym.errors import ArgumentError
from emr_gym.files.storage import cache_dir, digest, write_or_warn
from emr_gym.runtime.plugins import extra

VERSION = 1
_OUTPUTS = ["start_logits", "end_logits"]


class Quantized:
    """A stand-in for the model. Its activations are scaled anew in each call, so give it one window at a time."""

    device = torch.device("cpu")

    def __init__(self, model: Any, name: str, inputs: list[str]) -> None:
        runtime = extra("onnxruntime", "int8", "The precision int8")
        runtime.disable_telemetry_events()
        # Without these instructions, sums of 8-bit products overflow unless the weights have 7 bits.
        narrow = not any(has for flag, has in torch.cpu.get_capabilities().items() if "vnni" in flag or "dot" in flag)
        path = cache_dir() / f"int8-v{VERSION}" / f"{digest(f'{name}/{narrow}')}.onnx"
        graph: Path | bytes = path
        if not path.exists():
            write_or_warn(path, graph := _converted(model, inputs, narrow), durable=True)
        options = runtime.SessionOptions()
        options.intra_op_num_threads = torch.get_num_threads()
        self._session = runtime.InferenceSession(graph, options, ["CPUExecutionProvider"])

    def __call__(self, **inputs: torch.Tensor) -> SimpleNamespace:
        logits = self._session.run(_OUTPUTS, {name: tensor.numpy() for name, tensor in inputs.items()})
        return SimpleNamespace(**dict(zip(_OUTPUTS, map(torch.from_numpy, logits), strict=True)))


def _converted(model: Any, inputs: list[str], narrow: bool) -> bytes:
    extra("onnxscript", "int8", "The precision int8")
    from onnxruntime.quantization import quantize_dynamic

    example = {name: torch.ones(1, 16, dtype=torch.long) for name in inputs}
    shapes = {name: {1: torch.export.Dim.DYNAMIC} for name in inputs}
    with TemporaryDirectory() as folder, _quietly():
        program: Any = torch.onnx.export(
            model, kwargs=example, dynamic_shapes=shapes, output_names=_OUTPUTS, verbose=False
        )
        graph, path = program.model_proto, Path(folder, "int8.onnx")
        del graph.graph.value_info[:]  # The quantizer infers these shapes again, and refuses any that are named anew.
        quantize_dynamic(graph, path, op_types_to_quantize=["MatMul"], per_channel=True, reduce_range=narrow)
        return path.read_bytes()


@contextmanager
def _quietly() -> Iterator[None]:
    before = logging.root.manager.disable
    logging.disable(logging.WARNING)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        logging.disable(before)
