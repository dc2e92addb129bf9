"""Check that a model trains for two steps, and that its stripped copy is the original again."""

import numpy as np
import onnx
from runtime import Job, load, load_checked, next_state, run, sample_inputs, serve


def answer(job: Job) -> object:
    original = load(job["Original"])
    inputs = sample_inputs(original)
    want = run(original, inputs)

    onnx.checker.check_model(job["Trained"], full_check=True)
    trained = load(job["Trained"])
    batch = sample_inputs(trained) | inputs
    first = run(trained, batch)
    second = run(trained, batch | next_state(first))
    stripped = run(load_checked(job["Stripped"]), inputs)

    for name, value in want.items():
        tolerance = 1e-2 if value.dtype == np.float16 else 1e-4
        np.testing.assert_allclose(first[name], value, rtol=tolerance, atol=tolerance, err_msg=name)
        np.testing.assert_array_equal(stripped[name], value, err_msg=name)
    moved = [name for name in next_state(first) if not np.array_equal(first[f"{name}.next"], second[f"{name}.next"])]
    return {"StateMoved": len(moved), "Finite": all(np.isfinite(v).all() for v in next_state(second).values())}


if __name__ == "__main__":
    serve(answer)
