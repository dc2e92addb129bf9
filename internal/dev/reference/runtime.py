"""What the reference scripts share: jobs in, answers out, and running a model."""

import json
import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime
from numpy.typing import NDArray

Arrays = dict[str, NDArray[Any]]
Job = dict[str, Any]


def serve(answer: Callable[[Job], object]) -> None:
    """Print the answers to the jobs in the JSON file that the first argument names."""
    answers, out = [], os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)  # onnx's checker prints its warnings to standard output
    for job in json.loads(Path(sys.argv[1]).read_text()):
        try:
            answers.append(answer(job))
        except Exception as error:
            error.add_note(f"in job {str(job)[:300]}")
            raise
    with out:
        json.dump(answers, out)


def load(path: str, fuse: bool = True) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    if not fuse:
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.log_severity_level = 3
    return onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])


def load_checked(path: str) -> onnxruntime.InferenceSession:
    onnx.checker.check_model(path, full_check=True)
    return load(path)


def run(session: onnxruntime.InferenceSession, feeds: Arrays) -> Arrays:
    names = [output.name for output in session.get_outputs()]
    return dict(zip(names, session.run(names, feeds), strict=True))


def next_state(outputs: Arrays) -> Arrays:
    return {name.removesuffix(".next"): value for name, value in outputs.items() if name.endswith(".next")}


def sample_inputs(session: onnxruntime.InferenceSession) -> Arrays:
    """Return seeded values for the required inputs. Integers are 1 and floats from 0 to 1, which suits ids and categories."""
    rng = np.random.default_rng(0)
    feeds: Arrays = {}
    for spec in session.get_inputs():
        element = onnx.TensorProto.DataType.Value(spec.type.removeprefix("tensor(").removesuffix(")").upper())
        dtype = onnx.helper.tensor_dtype_to_np_dtype(element)
        shape = [dim if isinstance(dim, int) else sample_size(dim or "") for dim in spec.shape]
        values = rng.random(shape) if np.issubdtype(dtype, np.floating) else np.ones(shape)
        feeds[spec.name] = np.asarray(values, dtype)
    return feeds


def sample_size(dim: str) -> int:
    if "batch" in dim:
        return 1
    return 64 if "total" in dim or "+" in dim else 32
