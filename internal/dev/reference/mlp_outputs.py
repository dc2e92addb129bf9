"""Answer with the largest difference between an MLP in onnxruntime and its network in numpy."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray
from runtime import Job, load_checked, run, serve

ACTIVATIONS: dict[str, Callable[[NDArray[Any]], NDArray[Any]]] = {
    "tanh": np.tanh,
    "sigmoid": lambda x: 1 / (1 + np.exp(-x)),
    "relu": lambda x: np.maximum(x, 0),
    "linear": lambda x: x,
}


def answer(job: Job) -> object:
    network = job["Network"]
    layers = network["layers"]
    x = np.random.default_rng(0).standard_normal((5, len(layers[0]["weights"][0])), np.float32)
    got = run(load_checked(job["Path"]), {"input": x})["output"]
    for layer in layers:
        name = network.get("final", network["activation"]) if layer is layers[-1] else network["activation"]
        x = ACTIVATIONS[name](x @ np.array(layer["weights"]).T + layer["biases"])
    return float(np.abs(got - x).max())


if __name__ == "__main__":
    serve(answer)
