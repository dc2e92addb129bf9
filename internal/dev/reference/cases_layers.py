"""Normalizations and recurrent layers."""

from typing import Any

import numpy as np
from cases import Case, Rng, between, generator, pick, sample


@generator
def layer_norm(rng: Rng) -> Case:
    op, opset, outputs = pick(
        rng, ("LayerNormalization", 17, 3), ("RMSNormalization", 23, 1), ("SimplifiedLayerNormalization", 14, 1)
    )
    x, axis = sample(rng, between(rng, 2, 6, 3)), pick(rng, -1, -1, 1, 0)
    parameters = [sample(rng, x.shape[axis:]) for _ in range(pick(rng, 1, 2) if outputs == 3 else 1)]
    return Case(op, [x, *parameters], {"axis": axis, "epsilon": 1e-3}, opset, outputs=outputs, tolerance=1e-4)


@generator
def batch_norm(rng: Rng) -> Case:
    x, training = sample(rng, between(rng, 2, 5, pick(rng, 2, 3, 4))), pick(rng, 0, 1)
    parameters = [np.abs(sample(rng, x.shape[1:2])) for _ in range(4)]
    return Case("BatchNormalization", [x, *parameters], {"training_mode": training}, outputs=1 + 2 * training, tolerance=1e-4)


@generator
def other_norms(rng: Rng) -> Case:
    x = sample(rng, [2, 6, *between(rng, 2, 4, 2)])
    return pick(
        rng,
        Case("InstanceNormalization", [x, sample(rng, [6]), sample(rng, [6])]),
        Case("GroupNormalization", [x, sample(rng, [6]), sample(rng, [6])], {"num_groups": pick(rng, 1, 2, 3)}),
        Case("LpNormalization", [x], {"axis": pick(rng, 0, 1, -1), "p": pick(rng, 1, 2)}),
        Case("MeanVarianceNormalization", [x], {"axes": pick(rng, None, [1], [0, 3, 2])}, tolerance=1e-4),
        Case("LRN", [x], {"size": pick(rng, 1, 3, 5), "alpha": 0.3, "beta": 0.6, "bias": 1.5}),
    )


def recurrent(rng: Rng, op: str, gates: int, functions: int) -> Case:
    steps, batch, features, hidden = between(rng, 1, 4, 4)
    direction = pick(rng, "forward", "reverse", "bidirectional")
    n = 2 if direction == "bidirectional" else 1
    inputs = [
        sample(rng, [steps, batch, features]),
        sample(rng, [n, gates * hidden, features]),
        sample(rng, [n, gates * hidden, hidden]) / 2,
        pick(rng, None, sample(rng, [n, 2 * gates * hidden])),
        pick(rng, None, rng.integers(steps + 1, size=batch).astype(np.int32)),
        pick(rng, None, sample(rng, [n, batch, hidden])),
    ]
    attributes: dict[str, Any] = {"hidden_size": hidden, "direction": direction, "clip": pick(rng, None, 0.8)}
    if rng.random() < 0.3:
        names = [pick(rng, "Tanh", "Sigmoid", "Softsign", "HardSigmoid") for _ in range(n * functions)]
        attributes |= {"activations": names, "activation_alpha": [0.3] * 6, "activation_beta": [0.4] * 6}
    return Case(op, inputs, attributes, pick(rng, 7, 14, 22), outputs=2, tolerance=1e-4)


@generator
def rnn(rng: Rng) -> Case:
    return recurrent(rng, "RNN", 1, 1)


@generator
def gru(rng: Rng) -> Case:
    case = recurrent(rng, "GRU", 3, 2)
    case.attributes["linear_before_reset"] = pick(rng, 0, 1)
    return case


@generator
def lstm(rng: Rng) -> Case:
    case = recurrent(rng, "LSTM", 4, 3)
    n, batch, hidden = case.inputs[1].shape[0], case.inputs[0].shape[1], case.attributes["hidden_size"]
    case.inputs = [*case.inputs, pick(rng, None, sample(rng, [n, batch, hidden])), pick(rng, None, sample(rng, [n, 3 * hidden]))]
    case.outputs, case.attributes["input_forget"] = 3, pick(rng, 0, 0, 1)
    return case
