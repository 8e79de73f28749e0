"""A reader's model with int8 weights, run by ONNX Runtime. It is converted once, and kept in the cache."""

import io
import logging
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stderr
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
            write_or_warn(path, graph := _converted(model, name, inputs, narrow), durable=True)
        options = runtime.SessionOptions()
        options.intra_op_num_threads = torch.get_num_threads()
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")  # Or a busy core stalls them all.
        self._session = runtime.InferenceSession(graph, options, ["CPUExecutionProvider"])

    def __call__(self, **inputs: torch.Tensor) -> SimpleNamespace:
        logits = self._session.run(_OUTPUTS, {name: tensor.numpy() for name, tensor in inputs.items()})
        return SimpleNamespace(**dict(zip(_OUTPUTS, map(torch.from_numpy, logits), strict=True)))


def _converted(model: Any, name: str, inputs: list[str], narrow: bool) -> bytes:
    extra("onnxscript", "int8", "The precision int8")
    from onnxruntime.quantization import quantize_dynamic

    example = {each: torch.ones(1, 16, dtype=torch.long) for each in inputs}
    shapes = {each: {1: torch.export.Dim.DYNAMIC} for each in inputs}
    with TemporaryDirectory() as folder, _quietly():
        try:
            program: Any = torch.onnx.export(
                model, kwargs=example, dynamic_shapes=shapes, output_names=_OUTPUTS, verbose=False
            )
        except torch.onnx.OnnxExporterError as error:
            raise ArgumentError(f"{name} cannot be converted to int8. Use float32, or another reader.") from error
        graph, path = program.model_proto, Path(folder, "int8.onnx")
        del graph.graph.value_info[:]  # The quantizer infers these shapes again, and refuses any that are named anew.
        quantize_dynamic(graph, path, op_types_to_quantize=["MatMul"], per_channel=True, reduce_range=narrow)
        return path.read_bytes()


@contextmanager
def _quietly() -> Iterator[None]:
    """A failed export would print its whole graph."""
    before = logging.root.manager.disable
    logging.disable(logging.ERROR)
    try:
        with warnings.catch_warnings(action="ignore"), redirect_stderr(io.StringIO()):
            yield
    finally:
        logging.disable(before)
