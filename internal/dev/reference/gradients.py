"""Answer with how far a model's gradients are from central differences, as a share of the largest."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from runtime import Arrays, Job, load, load_checked, run, serve

STEP = 2.0**-9


def spread_out(shapes: dict[str, list[int]]) -> Arrays:
    """Return values that keep clear of 0 and of each other, so that no step crosses a kink."""
    sizes = [int(np.prod(shape)) for shape in shapes.values()]
    count = sum(sizes) + sum(sizes) % 2
    values = np.random.default_rng(0).permutation(np.linspace(-2.05, 2.05, count, dtype=np.float32))
    parts = (part.reshape(shape) for part, shape in zip(np.split(values, np.cumsum(sizes)), shapes.values(), strict=False))
    return {name: np.array(abs(part) + 0.3 if name[0] in "pP" else part) for name, part in zip(shapes, parts, strict=True)}


def answer(job: Job) -> object:
    trained, forward = (load_checked if job["Checked"] else load)(job["Trained"]), load(job["Forward"], fuse=False)
    weights = spread_out(job["Shapes"])

    def predict() -> NDArray[Any]:
        # A seeded Dropout draws the same mask only in the first run.
        return run(load(job["Forward"]) if job["Random"] else forward, weights)["y"].astype(np.float64)

    target = np.random.default_rng(1).standard_normal(predict().shape, np.float32)
    outputs = run(trained, weights | {"target": np.asarray(target)})
    np.testing.assert_allclose(outputs["loss"], np.mean((predict() - target) ** 2), rtol=1e-4)
    worst = 0.0
    for name, weight in weights.items():
        want = np.zeros(weight.shape)
        for index in np.ndindex(weight.shape):
            middle = weight[index]
            for sign in (1, -1):
                weight[index] = middle + sign * STEP
                want[index] += sign * np.mean((predict() - target) ** 2) / (2 * STEP)
            weight[index] = middle
        got = outputs[f"{name}.grad"]
        if got.shape != want.shape or not np.isfinite(got).all() or not want.any():
            return 1
        worst = max(worst, float(abs(got - want).max() / abs(want).max()))
    return worst


if __name__ == "__main__":
    serve(answer)
