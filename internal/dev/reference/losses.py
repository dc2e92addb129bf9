"""Run the training loop on recorded batches, or on one generated batch, and answer with each step's loss."""

import numpy as np
from runtime import Arrays, Job, load_checked, next_state, run, sample_inputs, serve


def answer(job: Job) -> object:
    session = load_checked(job["Path"])
    if job["Batches"]:
        recorded = np.load(job["Batches"])
        batches = [{name: recorded[f"{name}{i}"] for name in ("input", "target")} for i in range(2)]
    else:
        batches = [sample_inputs(session)]
        for name in batches[0].keys() & {"input_ids", "tokens", "target"}:
            batches[0][name] = np.random.default_rng(len(name)).integers(5, size=batches[0][name].shape)
    state: Arrays = {}
    losses = []
    for step in range(job["Steps"]):
        outputs = run(session, batches[step % len(batches)] | state)
        state = next_state(outputs)
        losses.append(float(outputs["loss"]))
    return losses


if __name__ == "__main__":
    serve(answer)
