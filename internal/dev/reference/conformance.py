"""Run the onnx package's backend tests through the binary, with that suite's own tolerances."""

import re
from pathlib import Path

import numpy as np
import onnx
from engine import RefusedError, Value, difference, read_value, run_binary
from runtime import Job, serve

DATA = Path(onnx.__file__).parent / "backend" / "test" / "data"

# Their expected outputs hold numbers from numpy's own generator.
RANDOM = re.compile(r"test_bernoulli|test_training_dropout(?!_zero_ratio)")


def judge(binary: str, path: Path, inputs: Path | list[Value], expected: list[Path]) -> str:
    outputs = onnx.load(path).graph.output
    for got, output, file in zip(run_binary(binary, path, inputs), outputs, expected, strict=True):
        rtol = 2e-3 if "densenet" in path.name else 1e-3
        if problem := difference(got, read_value(file, output.type), rtol=rtol, atol=1e-7):
            return f"{output.name}: {problem}"
    return ""


def judge_folder(binary: str, folder: Path) -> str:
    for data in sorted(folder.glob("test_data_set_*")):
        expected = [data / f"output_{i}.pb" for i in range(len(list(data.glob("output_*.pb"))))]
        if problem := judge(binary, folder / "model.onnx", data, expected):
            return problem
    return ""


def judge_light(binary: str, path: Path) -> str:
    """The light models stand for the real ones, and the suite feeds them a ramp."""
    graph = onnx.load(path).graph
    weights = {tensor.name for tensor in graph.initializer}
    shapes = [[d.dim_value for d in i.type.tensor_type.shape.dim] for i in graph.input if i.name not in weights]
    ramps = [(np.arange(np.prod(shape)).reshape(shape) / np.prod(shape)).astype(np.float32) for shape in shapes]
    return judge(binary, path, ramps, [path.with_name(f"{path.stem}_output_0.pb")])


def answer(job: Job) -> list[dict[str, str]]:
    results = []
    for case in [*sorted(path.parent for path in DATA.glob("*/*/model.onnx")), *sorted(DATA.glob("light/*.onnx"))]:
        name = f"{case.parent.name}/{case.stem}"
        if RANDOM.search(name) or not re.search(job["Pattern"], name):
            continue
        try:
            detail = judge_folder(job["Binary"], case) if case.is_dir() else judge_light(job["Binary"], case)
            outcome = "wrong" if detail else "passed"
        except RefusedError as error:
            outcome, detail = "refused", str(error)
        except RuntimeError as error:
            outcome, detail = "wrong", str(error)
        results.append({"Name": name, "Outcome": outcome, "Detail": detail})
    return results


if __name__ == "__main__":
    serve(answer)
