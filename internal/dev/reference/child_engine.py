"""Answer how the onnxruntime engine, or a reproducer, differs from onnxruntime itself. "" is no difference."""

import subprocess
import tempfile
from pathlib import Path

import onnx
import onnxruntime
from batches import passes_full_check
from corpus import FLOAT16_TOLERANCE, INTEGER_PRODUCTS, TOLERANCE, declared_inputs, has_operator, reference_outputs
from engine import Value, difference, read_value, run_binary, run_reference
from runtime import Job, serve


def run(path: Path, feeds: dict[str, Value]) -> list[Value]:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    return list(onnxruntime.InferenceSession(path, options).run(None, feeds))


def check_engine(binary: str, path: Path, graph: onnx.GraphProto) -> str:
    """The outputs must be the same bit for bit, also while every value is watched and every node is timed."""
    with tempfile.TemporaryDirectory() as scratch:
        data = Path(scratch)
        reference_outputs(path, data)  # it saves inputs on which the model runs
        feeds = {name: read_value(data / f"input_{i}.pb", kind) for i, (name, kind) in enumerate(declared_inputs(graph).items())}
        outputs = run_binary(binary, path, data, "--engine", "onnxruntime", "--threads", "1", "--all", "--profile")
    return next(filter(None, (difference(got, want) for got, want in zip(outputs, run(path, feeds), strict=True))), "")


def check_reproducer(binary: str, path: Path, graph: onnx.GraphProto) -> str:
    """Take the part around the middle node, which the built-in engine has run."""
    with tempfile.TemporaryDirectory() as scratch:
        command = [binary, "run", str(path), "--reproducer", scratch, "--around", f"@{len(graph.node) // 2}", "--levels", "2"]
        subprocess.run(command, check=True, capture_output=True)
        saved, data = Path(scratch) / "model.onnx", Path(scratch) / "test_data_set_0"
        if passes_full_check(str(path)):
            onnx.checker.check_model(saved, full_check=True)
        part = onnx.load(saved).graph
        feeds = {port.name: read_value(data / f"input_{i}.pb", port.type) for i, port in enumerate(part.input)}
        expected = [read_value(data / f"output_{i}.pb", port.type) for i, port in enumerate(part.output)]
        outputs = run_reference(str(saved), feeds, exact_integers=has_operator(part, INTEGER_PRODUCTS))
        tolerance = FLOAT16_TOLERANCE if "fp16" in path.name else TOLERANCE
        return next(filter(None, (difference(a, b, of_largest=tolerance) for a, b in zip(expected, outputs, strict=True))), "")


def answer(job: Job) -> str:
    path, check = Path(job["Path"]), {"engine": check_engine, "reproducer": check_reproducer}[job["Check"]]
    problem = check(job["Binary"], path, onnx.load(path, load_external_data=False).graph)
    return problem and f"{path.name}: {problem}"


if __name__ == "__main__":
    serve(answer)
