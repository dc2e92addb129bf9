"""Run edited models, and answer whether they agree with the original.

Halves are run one after the other. A model with a new batch is compared with the original, run once for each row.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from runtime import Job, load, load_checked, run, sample_inputs, serve


def agree(a: NDArray[Any], b: NDArray[Any]) -> bool:
    """The runtime computes float16 in float32, and rounds only where a value leaves the model."""
    return np.allclose(a, b, atol=2e-3) if np.asarray(a).dtype == np.float16 else np.array_equal(a, b)


def answer(job: Job) -> object:
    original = load(job["Original"], fuse=False)
    if job["Batch"]:
        edited = load_checked(job["Parts"][0])
        rows = [{name: value + row for name, value in sample_inputs(original).items()} for row in range(job["Batch"])]
        got = run(edited, {name: np.concatenate([row[name] for row in rows]) for name in rows[0]})
        return all(np.allclose(got[name], np.concatenate([run(original, row)[name] for row in rows]), atol=1e-5) for name in got)
    values = sample_inputs(original)
    want = run(original, values)
    for path in job["Parts"]:
        load_checked(path)
        part = load(path, fuse=False)
        values |= run(part, {spec.name: values[spec.name] for spec in part.get_inputs()})
    return all(agree(values[name], value) for name, value in want.items())


if __name__ == "__main__":
    serve(answer)
