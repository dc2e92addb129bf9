"""Run the onnx package's backend tests through the binary, with that suite's own tolerances."""

import os
import re
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import TypeAlias

import numpy as np
import onnx
from engine import RefusedError, Value, difference, read_value, run_binary
from runtime import Job, serve

DATA = Path(onnx.__file__).parent / "backend" / "test" / "data"

Verdict: TypeAlias = dict[str, str]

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


def name_of(case: Path) -> str:
    return f"{case.parent.name}/{case.stem}"


def verdict_on(binary: str, case: Path) -> Verdict:
    try:
        detail = judge_folder(binary, case) if case.is_dir() else judge_light(binary, case)
        outcome = "differs" if detail else "passed"
    except RefusedError as error:
        outcome, detail = "refused", str(error)
    except RuntimeError as error:
        outcome, detail = "crashed", str(error)
    return {"Name": name_of(case), "Outcome": outcome, "Detail": detail}


def answer(job: Job) -> list[Verdict]:
    cases = [*sorted(DATA.glob("light/*.onnx")), *sorted(path.parent for path in DATA.glob("*/*/model.onnx"))]
    chosen = [case for case in cases if re.search(job["Pattern"], name_of(case)) and not RANDOM.search(case.name)]
    with ThreadPoolExecutor(os.cpu_count()) as threads:
        return list(threads.map(partial(verdict_on, job["Binary"]), chosen))


if __name__ == "__main__":
    serve(answer)
