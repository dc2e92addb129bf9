"""Answer with how far the loss falls in one small step of plain SGD, as a share of what the gradients predict."""

import numpy as np
from runtime import Job, load, next_state, run, sample_inputs, serve

FALL = 1e-4  # of the loss, to either side; a longer step crosses kinks


def answer(job: Job) -> object:
    session, original = load(job["Path"]), load(job["Original"])
    batch = dict(np.load(job["Inputs"])) if job["Inputs"] else sample_inputs(original)
    prediction = next(value for value in run(original, batch).values() if value.dtype.kind == "f")
    batch["target"] = np.random.default_rng(0).standard_normal(prediction.shape).astype(prediction.dtype)

    def loss_after(rate: float) -> float:
        state = next_state(run(session, batch | {"learning_rate": np.array(rate)}))
        return float(run(session, batch | state)["loss"])

    first = run(session, batch)
    squares = float(first["gradient_norm"]) ** 2
    rate = FALL * float(first["loss"]) / squares
    return (loss_after(-rate) - loss_after(rate)) / (2 * rate * squares)


if __name__ == "__main__":
    serve(answer)
