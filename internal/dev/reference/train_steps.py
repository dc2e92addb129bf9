"""Run the training loop on given gradients, and answer with each step's weight and rate."""

import numpy as np
from runtime import Arrays, Job, load_checked, next_state, run, sample_inputs, serve


def answer(job: Job) -> object:
    session = load_checked(job["Path"])
    batch = sample_inputs(session)
    weight = job["Weight"]
    state: Arrays = {}
    if job.get("Initial"):
        state[weight] = batch[f"{weight}.grad"] = np.array(job["Initial"], np.float32)
    weights, rates = [], []
    for gradient in job["Gradients"]:
        like = batch[f"{weight}.grad"]
        outputs = run(session, batch | state | {f"{weight}.grad": np.array(gradient, like.dtype).reshape(like.shape)})
        state = next_state(outputs)
        weights.append(state[weight].ravel().tolist())
        if "scheduled_learning_rate" in outputs:
            rates.append(float(outputs["scheduled_learning_rate"]))
    return {"Weights": weights, "Rates": rates, "Step": int(state["step"])}


if __name__ == "__main__":
    serve(answer)
