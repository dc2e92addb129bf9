"""Answer whether a batch of three through an edited model equals three single runs of the original.

Each job runs in a process of its own, since onnxruntime crashes on some of the corpus.
"""

import multiprocessing
import signal
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from typing import Any

import numpy as np
import onnx
import onnxruntime
from numpy.typing import NDArray
from runtime import Arrays, Job, load, run, sample_inputs, serve

SAMPLES = 3
REPEATS = 3  # show a random model, whose few numbers may be the same twice

Output = NDArray[Any] | list[Any] | dict[Any, Any]


def vary(feeds: Arrays, names: list[str], seed: int) -> Arrays:
    """Give these inputs other values. Integers are 0 or 1, which suits ids and masks, and start with 1."""
    rng = np.random.default_rng(seed)
    varied = dict(feeds)
    for name in names:
        old = feeds[name]
        values = rng.random(old.shape) if np.issubdtype(old.dtype, np.floating) else rng.integers(0, 2, old.shape)
        varied[name] = values.astype(old.dtype)
        if values.size > 1 and not np.issubdtype(old.dtype, np.floating):
            varied[name].flat[0] = 1
    return varied


def close(a: Output, b: Output) -> bool:
    if isinstance(a, list):
        return len(a) == len(b) and all(close(x, y) for x, y in zip(a, b, strict=True))
    if isinstance(a, dict) and isinstance(b, dict):
        return a.keys() == b.keys() and close(list(a.values()), list(b.values()))
    a, b = np.asarray(a), np.asarray(b)
    if a.shape != b.shape or not np.issubdtype(a.dtype, np.floating):
        return np.array_equal(a, b)
    tolerance = 2e-3 if a.dtype == np.float16 else 1e-5
    return np.allclose(a, b, rtol=10 * tolerance, atol=tolerance, equal_nan=True)


def joins(batch: NDArray[Any] | list[Any], singles: list[Any]) -> bool:
    """An output is the single ones joined along the axis that grew, or is the same for all."""
    if isinstance(batch, list) and batch and isinstance(batch[0], dict):
        return close(batch, [row for single in singles for row in single])
    if isinstance(batch, list):
        return all(joins(item, [single[i] for single in singles]) for i, item in enumerate(batch))
    grown = [axis for axis, (now, was) in enumerate(zip(batch.shape, singles[0].shape, strict=False)) if now != was]
    if not grown:
        return all(close(batch, single) for single in singles)
    return close(batch, np.concatenate(singles, grown[0]))


def is_declared(path: str, got: Arrays) -> bool:
    """A declared dim is a size, or a product of sizes and N."""
    for output in onnx.load(path, load_external_data=False).graph.output:
        for dim, size in zip(output.type.tensor_type.shape.dim, np.shape(got[output.name]), strict=False):
            factors = dim.dim_param.replace("N", str(SAMPLES)).split("*") if dim.dim_param else [str(dim.dim_value or size)]
            if all(factor.isdigit() for factor in factors) and np.prod([int(factor) for factor in factors]) != size:
                return False
    return True


def passes_full_check(path: str) -> bool:
    try:
        onnx.checker.check_model(path, full_check=True)
    except (onnx.checker.ValidationError, onnx.shape_inference.InferenceError):
        return False
    return True


def outcome(job: Job) -> str:
    signal.alarm(300)
    onnxruntime.set_default_logger_severity(4)
    onnxruntime.set_seed(1)
    try:
        original = load(job["Original"], fuse=False)
        rows = [vary(sample_inputs(original), list(job["Axes"]), seed) for seed in range(SAMPLES)]
        singles = [run(original, row) for row in rows]
        repeats = (run(original, rows[0]) for _ in range(REPEATS))
        if not all(close(again[name], singles[0][name]) for again in repeats for name in again):
            return "cannot be tried"
    except Exception:  # noqa: BLE001 - onnxruntime's errors have no common base
        return "cannot be tried"
    feeds = rows[0] | {name: np.concatenate([row[name] for row in rows], axis) for name, axis in job["Axes"].items()}
    try:
        got = run(load(job["Edited"], fuse=False), feeds)
        if not all(joins(got[name], [single[name] for single in singles]) for name in got):
            return "differs"
    except Exception:  # noqa: BLE001
        return "fails"
    if is_declared(job["Original"], singles[0]) and not is_declared(job["Edited"], got):
        return "is declared wrongly"
    return "fails the full check" if passes_full_check(job["Original"]) and not passes_full_check(job["Edited"]) else "is right"


def answer(job: Job) -> object:
    with ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as pool:
        try:
            return pool.submit(outcome, job).result()
        except BrokenProcessPool:
            return "crashes"


if __name__ == "__main__":
    serve(answer)
