"""Run models through onnxruntime and through the binary, on the same inputs.

The inputs are the .npz beside a model, or those of the backend test of the same name, or else the first of
several kinds of seeded values that onnxruntime runs. They are left as input_N.pb in a folder for each model.
"""

import os
import re
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import onnx
from conformance import DATA, Verdict
from engine import RefusedError, Value, difference, read_value, run_binary, run_reference, serialize
from onnx import helper, numpy_helper
from runtime import Job, serve

# As a share of an output's largest element. float16 gets two of its steps, since onnxruntime rounds to it less often.
TOLERANCE, FLOAT16_TOLERANCE = 2e-4, 2e-3
TIE_TOLERANCE = 2e-2  # five steps of a byte

INTEGER_PRODUCTS = "Integer|QLinear(Conv|MatMul)|QGemm|QAttention|DynamicQuantize(LSTM|MatMul)"


@dataclass
class Attempt:
    batch: int
    size: int  # of the other free dims
    integers: range

    def size_of(self, dim: onnx.TensorShapeProto.Dimension, axis: int) -> int:
        name = dim.dim_param.lower()
        if dim.HasField("dim_value") and dim.dim_value >= 0:
            return int(dim.dim_value)
        if "batch" in name or axis == 0:
            return self.batch
        return 2 * self.size if "total" in name or "+" in name else self.size

    def value(self, rng: np.random.Generator, name: str, declared: onnx.TypeProto) -> Value:
        if declared.HasField("optional_type"):
            return self.value(rng, name, declared.optional_type.elem_type)
        if declared.HasField("sequence_type"):
            return [self.value(rng, name, declared.sequence_type.elem_type) for _ in range(self.batch)]
        if declared.HasField("map_type"):
            keys = ["a", "b"] if declared.map_type.key_type == onnx.TensorProto.STRING else [1, 2]
            return {key: float(rng.random()) for key in keys}
        dtype = helper.tensor_dtype_to_np_dtype(declared.tensor_type.elem_type or onnx.TensorProto.FLOAT)
        shape = [self.size_of(dim, axis) for axis, dim in enumerate(declared.tensor_type.shape.dim)]
        if "mask" in name and dtype.kind in "iu":
            return np.ones(shape, dtype)
        if dtype.kind == "O":
            return np.array(rng.choice(["monday", "Tuesday at 5", "a.b", ""], shape), object)
        if dtype.kind in "iub":
            return np.asarray(rng.choice(range(2) if dtype.kind == "b" else self.integers, shape)).astype(dtype)
        return np.asarray(rng.standard_normal(shape)).astype(dtype)


ATTEMPTS = [Attempt(2, 7, range(50)), Attempt(2, 7, range(1, 4)), Attempt(2, 7, range(2)), Attempt(1, 32, range(1, 2))]


def declared_inputs(graph: onnx.GraphProto) -> dict[str, onnx.TypeProto]:
    weights = {tensor.name for tensor in graph.initializer}
    return {spec.name: spec.type for spec in graph.input if spec.name not in weights}


def candidate_inputs(path: Path, inputs: dict[str, onnx.TypeProto], seed: int) -> Iterator[dict[str, Value]]:
    if path.with_suffix(".npz").exists():
        yield {name: np.load(path.with_suffix(".npz"))[name] for name in inputs}
    elif (data := DATA / path.parent.name / path.stem / "test_data_set_0").exists():
        yield {name: read_value(data / f"input_{i}.pb", declared) for i, (name, declared) in enumerate(inputs.items())}
    else:
        rng = np.random.default_rng(seed)
        yield from ({name: attempt.value(rng, name, declared) for name, declared in inputs.items()} for attempt in ATTEMPTS)


def has_operator(graph: onnx.GraphProto, pattern: str) -> bool:
    return any(re.search(pattern, node.op_type) for node in graph.node)


def reference_outputs(path: Path, folder: Path, seed: int = 0) -> list[Value] | None:
    """Return onnxruntime's outputs and save its inputs, or return None if it runs none of the candidates."""
    graph = onnx.load(path, load_external_data=False).graph
    inputs = declared_inputs(graph)
    for feeds in candidate_inputs(path, inputs, seed):
        try:
            outputs = run_reference(str(path), feeds, exact_integers=has_operator(graph, INTEGER_PRODUCTS))
        except RefusedError:
            continue
        folder.mkdir(exist_ok=True)
        for i, (name, value) in enumerate(feeds.items()):
            is_optional = inputs[name].HasField("optional_type")
            content = numpy_helper.from_optional(value).SerializeToString() if is_optional else serialize(value)
            (folder / f"input_{i}.pb").write_bytes(content)
        return outputs
    return None


def judge(binary: str, path: Path, folder: Path, expected: list[Value] | None, tolerance: float = TOLERANCE) -> Verdict:
    if expected is None:
        return {"Outcome": "skipped"}
    try:
        outputs = run_binary(binary, path, folder)
    except RefusedError as error:
        return {"Outcome": "refused", "Detail": str(error)}
    for i, (got, want) in enumerate(zip(outputs, expected, strict=True)):
        is_float16 = getattr(want, "dtype", None) == np.float16
        if problem := difference(got, want, of_largest=FLOAT16_TOLERANCE if is_float16 else tolerance):
            return {"Outcome": "differs", "Detail": f"output {i}: {problem}"}
    return {"Outcome": "passed"}


def differs_by_ties(binary: str, path: Path, folder: Path) -> bool:
    """Tell whether a model that quantizes is a few steps off on some inputs, and agrees fully on another.

    A float that is halfway between two integers rounds either way with the order of a sum, and the step spreads.
    """
    if not has_operator(onnx.load(path, load_external_data=False).graph, "Quantize"):
        return False
    for seed in range(30):
        expected = reference_outputs(path, folder, seed)
        if judge(binary, path, folder, expected, TIE_TOLERANCE)["Outcome"] != "passed":
            return False
        if judge(binary, path, folder, expected)["Outcome"] == "passed":
            return True
    return False


def answer(job: Job) -> list[Verdict]:
    binary, paths = job["Binary"], [Path(path) for path in job["Models"]]
    folders = [Path(job["Folder"]) / str(i) for i in range(len(paths))]
    expected = list(map(reference_outputs, paths, folders))  # it forks, so no thread may be running
    with ThreadPoolExecutor(os.cpu_count()) as threads:
        verdicts = list(threads.map(partial(judge, binary), paths, folders, expected))
    for path, folder, verdict in zip(paths, folders, verdicts, strict=True):
        if verdict["Outcome"] == "differs" and differs_by_ties(binary, path, folder):
            verdict["Outcome"] = "tied"
    return verdicts


if __name__ == "__main__":
    serve(answer)
