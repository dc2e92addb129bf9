"""Write a batch for a model with a loss, and answer with the losses of training on it again and again."""

import numpy as np
from runtime import Arrays, Job, load_checked, next_state, run, serve

SAMPLES = 4


def answer(job: Job) -> object:
    session, rng = load_checked(job["Path"]), np.random.default_rng(0)
    batch: Arrays = {}
    for spec in session.get_inputs():
        shape = [SAMPLES, *(dim if isinstance(dim, int) else 12 for dim in spec.shape[1:])]
        if "mask" in spec.name:
            batch[spec.name] = np.ones(shape, np.int64)
        else:
            batch[spec.name] = rng.integers(5, size=shape) if "int64" in spec.type else rng.standard_normal(shape, np.float32)
    np.savez(job["Data"], allow_pickle=False, **batch)
    state: Arrays = {}
    losses = []
    for _ in range(job["Steps"]):
        outputs = run(session, batch | state)
        state = next_state(outputs)
        losses.append(float(outputs["loss"]))
    return losses


if __name__ == "__main__":
    serve(answer)
