"""Running a model through the real binary, and comparing its outputs with a reference's."""

import functools
import subprocess
import tempfile
from collections.abc import Sequence
from concurrent.futures.process import BrokenProcessPool, ProcessPoolExecutor
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import onnx
import onnxruntime
from onnx import helper, numpy_helper

# An array, a list of values, a dict of scalars, or None for an empty optional.
Value: TypeAlias = Any


class RefusedError(Exception):
    """An engine did not run a model, and said why."""


def read_map(proto: onnx.MapProto) -> dict[Any, Any]:
    return {key.decode() if isinstance(key, bytes) else key: item for key, item in numpy_helper.to_dict(proto).items()}


def read_value(path: Path, declared: onnx.TypeProto) -> Value:
    content = path.read_bytes()
    if declared.sequence_type.elem_type.HasField("map_type"):
        return [read_map(item) for item in onnx.SequenceProto.FromString(content).map_values]
    if declared.HasField("sequence_type"):
        return numpy_helper.to_list(onnx.SequenceProto.FromString(content))
    if declared.HasField("optional_type"):
        return numpy_helper.to_optional(onnx.OptionalProto.FromString(content))
    if declared.HasField("map_type"):
        return read_map(onnx.MapProto.FromString(content))
    return numpy_helper.to_array(onnx.TensorProto.FromString(content))


def map_proto(value: dict[Any, Any]) -> onnx.MapProto:
    """Python's own floats become float32, as in the maps that onnxruntime returns."""
    items = [np.asarray(item, np.float32 if type(item) is float else None) for item in value.values()]
    key_type = onnx.TensorProto.STRING if any(isinstance(key, str) for key in value) else onnx.TensorProto.INT64
    keys = [key.encode() if isinstance(key, str) else key for key in value]
    return helper.make_map("", key_type, keys, numpy_helper.from_list(items))


def serialize(value: Value) -> bytes:
    if isinstance(value, list) and value and isinstance(value[0], dict):
        return bytes(helper.make_sequence("", onnx.SequenceProto.MAP, [map_proto(item) for item in value]).SerializeToString())
    if isinstance(value, list):
        return bytes(numpy_helper.from_list(value).SerializeToString())
    if isinstance(value, dict):
        return bytes(map_proto(value).SerializeToString())
    return bytes(numpy_helper.from_array(value).SerializeToString())


def run_binary(binary: str, path: Path, inputs: Path | Sequence[Value], *flags: str) -> list[Value]:
    """Return a model's outputs for a folder of inputs, or for values in the order of its inputs."""
    with tempfile.TemporaryDirectory() as scratch:
        if not isinstance(inputs, Path):
            for i, value in enumerate(inputs):
                (Path(scratch) / f"input_{i}.pb").write_bytes(serialize(value))
            inputs = Path(scratch)
        saved = Path(scratch) / "saved"
        command = [binary, "run", str(path), "--inputs", str(inputs), "--save", str(saved), *flags]
        done = subprocess.run(command, capture_output=True, text=True, timeout=600, check=False)
        if done.returncode == 1 and "fault in onnxtui" not in done.stderr:
            raise RefusedError(done.stderr.strip())
        if done.returncode != 0:
            raise RuntimeError(f"exit status {done.returncode}: {done.stderr.strip()}")
        outputs = onnx.load(path, load_external_data=False).graph.output
        return [read_value(saved / f"output_{i}.pb", output.type) for i, output in enumerate(outputs)]


def run_session(model: bytes | str, feeds: dict[str, Value], exact_integers: bool) -> list[Value] | str:
    onnxruntime.set_default_logger_severity(4)
    onnxruntime.set_seed(1)  # or else a random model would sometimes agree by chance
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    if exact_integers:  # the setting is a rewrite of the graph, which only this level applies
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_EXTENDED
        options.add_session_config_entry("session.x64quantprecision", "1")
    options.log_severity_level, options.intra_op_num_threads = 4, 1
    try:
        return list(onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"]).run(None, feeds))
    except Exception as error:  # onnxruntime's errors have no common class
        return str(error)


@functools.cache
def worker() -> ProcessPoolExecutor:
    return ProcessPoolExecutor(1)


def run_reference(model: bytes | str, feeds: dict[str, Value], exact_integers: bool = False) -> list[Value]:
    """Return onnxruntime's outputs. It runs in another process, since odd sizes can crash it.

    Without exact_integers it does not optimize, and on x86 without VNNI its sums of uint8 times int8 saturate.
    """
    try:
        outputs = worker().submit(run_session, model, feeds, exact_integers).result()
    except BrokenProcessPool:
        worker.cache_clear()
        outputs = "onnxruntime crashed"
    if isinstance(outputs, str):
        raise RefusedError(outputs)
    return outputs


def difference(got: Value, want: Value, rtol: float = 0, atol: float = 0, of_largest: float = 0) -> str:
    """Say how two values differ, or return "". Only floats get a tolerance, which may be a share of the largest one."""
    if got is None or want is None:
        return "" if got is want else "only one optional is empty"
    if isinstance(want, dict):
        if list(got) != list(want) and sorted(got) != sorted(want):
            return "the keys differ"
        got, want = (np.array([float(value[key]) for key in want]) for value in (got, want))
    if isinstance(want, list):
        if len(got) != len(want):
            return f"{len(got)} items, want {len(want)}"
        return next(filter(None, (difference(g, w, rtol, atol, of_largest) for g, w in zip(got, want, strict=True))), "")
    if want.dtype == np.uint8 and "float8" in got.dtype.name:  # onnxruntime returns their bits
        want = want.view(got.dtype)
    if got.shape != want.shape or got.dtype != want.dtype:
        return f"{got.dtype}{list(got.shape)}, want {want.dtype}{list(want.shape)}"
    if "float" in want.dtype.name:
        got, want = got.astype(np.float64), want.astype(np.float64)
        largest = np.abs(want[np.isfinite(want)]).max(initial=0)
        agree = np.asarray(np.isclose(got, want, rtol=rtol, atol=atol + of_largest * largest, equal_nan=True))
    else:
        agree = np.asarray(got == want)
    if agree.all():
        return ""
    return f"{(~agree).sum()} of {agree.size} elements differ, such as {got[~agree][0]}, want {want[~agree][0]}"
