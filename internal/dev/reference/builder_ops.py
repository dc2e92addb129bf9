"""Check a model that applies one of the builder's helpers to x against the same in numpy."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray
from runtime import Job, load_checked, run, sample_inputs, serve

Array = NDArray[Any]
MATRIX = np.arange(8, dtype=np.float32).reshape(4, 2)
FILTER = np.arange(6, dtype=np.float32).reshape(2, 3)
PER_CHANNEL = np.array([1, 2, 3], np.float32).reshape(3, 1, 1)


def softmax(x: Array, axis: int) -> Array:
    return np.asarray(np.exp(x) / np.exp(x).sum(axis, keepdims=True))


def windows(x: Array) -> Array:
    return np.lib.stride_tricks.sliding_window_view(x, (2, 2), axis=(2, 3))


WANT: dict[str, Callable[[Array], Array]] = {
    "MatMul": lambda x: x @ MATRIX,
    "Gemm": lambda x: x.reshape(-1, 4) @ MATRIX,
    "GemmBias": lambda x: x.reshape(-1, 4) @ MATRIX + [1, 2],
    "Relu": lambda x: np.maximum(x, 0),
    "LeakyRelu": lambda x: np.where(x < 0, x / 4, x),
    "Sigmoid": lambda x: 1 / (1 + np.exp(-x)),
    "Tanh": np.tanh,
    "SoftmaxLast": lambda x: softmax(x, -1),
    "SoftmaxInner": lambda x: softmax(x, 1),
    "Arithmetic": lambda x: ((x + PER_CHANNEL) * x - x) / PER_CHANNEL,
    "Conv": lambda x: np.einsum("nchw,oc->nohw", x, FILTER),
    "ConvBias": lambda x: np.einsum("nchw,oc->nohw", x, FILTER) + np.array([1, 2]).reshape(2, 1, 1),
    "MaxPool": lambda x: windows(x).max((-1, -2)),
    "AveragePool": lambda x: windows(x).mean((-1, -2)),
    "GlobalAveragePool": lambda x: x.mean((2, 3), keepdims=True),
    "BatchNormalization": lambda x: (x - PER_CHANNEL) / np.sqrt(PER_CHANNEL + 0.5) * PER_CHANNEL + PER_CHANNEL,
    "Flatten": lambda x: x.reshape(-1, 4),
    "Transpose": lambda x: x.transpose(0, 2, 3, 1),
    "Concat": lambda x: np.concatenate([x, x], -1),
    "ReduceMean": lambda x: x.mean((1, -1)),
    "ReduceSum": lambda x: x.sum(-2, keepdims=True),
    "ReduceAll": lambda x: np.asarray(x.sum()),
    "DropoutIdentity": lambda x: x,
    "Clip": lambda x: np.clip(x, -0.5, 0.25),
    "Constant": lambda x: x + 2,
}


def answer(job: Job) -> object:
    session = load_checked(job["Path"])
    inputs = sample_inputs(session)
    got, want = run(session, inputs)["y"], WANT[job["Helper"]](inputs["x"])
    return got.shape == want.shape and bool(np.allclose(got, want, rtol=1e-4, atol=1e-5))


if __name__ == "__main__":
    serve(answer)
