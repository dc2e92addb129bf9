"""onnxruntime's fused normalizations, activations and products, and its small operators.

Where only GPUs have a kernel, the outputs come from the documented formula.
"""

import math

import numpy as np
from cases import Array, Case, Rng, between, generator, pick, sample, sizes
from cases_attention import RUNTIME, optional, reference_outputs
from cases_quantized import scale
from cases_windows import window


def by_formula(op: str, inputs: list[Array | None], attributes: dict[str, float], *outputs: Array) -> Case:
    expected = [output.astype(np.float32) for output in outputs]
    return Case(op, inputs, attributes, domain=RUNTIME, outputs=len(outputs), expected=expected)


def plus(x: Array, bias: Array | None) -> Array:
    return x if bias is None else x + bias


@generator
def skip_layer_norm(rng: Rng) -> Case:
    """The CPU kernel leaves the statistics empty."""
    shape, centered = [*between(rng, 1, 3, pick(rng, 1, 2)), pick(rng, 5, 16)], pick(rng, True, False)
    x, bias, hidden = sample(rng, shape), optional(rng, shape[-1]), shape[-1]
    skip = sample(rng, pick(rng, shape, shape[-2:], [1, *shape[-2:]]) if len(shape) == 3 else shape)
    inputs = [x, skip, sample(rng, [hidden]), *([optional(rng, hidden)] if centered else []), bias]
    op = "SkipLayerNormalization" if centered else "SkipSimplifiedLayerNormalization"
    case = Case(op, inputs, {"epsilon": 1e-2}, domain=RUNTIME, outputs=4)
    y, _, _, total = reference_outputs(case)
    mean = total.mean(-1, keepdims=True) * centered
    case.expected = [y, mean, 1 / np.sqrt(np.square(total - mean).mean(-1, keepdims=True) + np.float32(1e-2)), total]
    case.tolerance = 1e-4  # a mean may be small beside the numbers that it sums
    return case


@generator
def embed_layer_norm(rng: Rng) -> Case:
    batch, length = between(rng, 1, 4, 2)
    segments = pick(rng, True, False)

    def ids(limit: int, rows: int = batch) -> Array:
        return rng.integers(limit, size=[rows, length], dtype=np.int32)

    inputs = [
        ids(7),
        ids(2) if segments else None,
        sample(rng, [7, 6]),
        sample(rng, [5, 6]),
        sample(rng, [2, 6]) if segments else None,
        sample(rng, [6]),
        sample(rng, [6]),
        pick(rng, None, ids(2)),
        pick(rng, None, ids(5), ids(5, 1)),
    ]
    return Case("EmbedLayerNormalization", inputs, {"epsilon": pick(rng, None, 0.1)}, domain=RUNTIME, outputs=pick(rng, 2, 3))


@generator
def quantized_embed_layer_norm(rng: Rng) -> Case:
    shape, dtype, segments = between(rng, 1, 4, 2), pick(rng, "int8", "uint8"), pick(rng, True, False)
    tables = [sample(rng, size, dtype) for size in ([7, 6], [5, 6], [2, 6], [6], [6])]
    inputs: list[Array | None] = [
        *(rng.integers(limit, size=shape, dtype=np.int32) for limit in (7, 2)),
        *tables,
        pick(rng, None, rng.integers(2, size=shape, dtype=np.int32)),
        *(scale(rng) for _ in tables),
        *(sample(rng, [], dtype) for _ in tables),
    ]
    if not segments:
        inputs[1] = inputs[4] = inputs[10] = inputs[15] = None
    return Case("QEmbedLayerNormalization", inputs, {"epsilon": pick(rng, None, 0.1)}, domain=RUNTIME, outputs=2)


@generator
def channels_last_conv(rng: Rng) -> Case:
    (groups, channels, filters), (kernel, attributes) = between(rng, 1, 3, 3), window(rng, 2)
    x, weight = sample(rng, [2, groups * channels, *between(rng, 4, 7, 2)]), sample(rng, [groups * filters, channels, *kernel])
    bias, attributes["group"] = optional(rng, groups * filters), groups
    (y,) = reference_outputs(Case("Conv", [x, weight, bias], attributes))
    x, weight, y = (image.transpose(0, 2, 3, 1) for image in (x, weight, y))
    return by_formula("NhwcConv", [x, weight, bias], attributes, y)


@generator
def group_norm(rng: Rng) -> Case:
    batch, groups, activation = pick(rng, 1, 2), pick(rng, 1, 2, 6), pick(rng, 0, 1)
    x, gamma, beta = sample(rng, [batch, 3, 2, 6]), sample(rng, [6]), sample(rng, [6])
    skip, bias = pick(rng, None, None, sample(rng, x.shape), sample(rng, [batch, 1, 1, 6])), optional(rng, 6)
    total = x if skip is None else plus(x + skip, bias)
    grouped = total.astype(np.float64).reshape(batch, 6, groups, -1)
    y = (grouped - grouped.mean((1, 3), keepdims=True)) / np.sqrt(grouped.var((1, 3), keepdims=True) + 1e-5)
    y = y.reshape(x.shape) * gamma + beta
    y = y / (1 + np.exp(-y)) if activation else y
    attributes: dict[str, float] = {"groups": groups, "activation": activation}
    if skip is not None:
        skip = pick(rng, skip, skip[:, 0, 0]) if skip.shape[1] == 1 else skip
        return by_formula("SkipGroupNorm", [x, gamma, beta, skip, bias], attributes, y, total)
    if pick(rng, True, False):
        x, y, attributes["channels_last"] = x.transpose(0, 3, 1, 2), y.transpose(0, 3, 1, 2), 0
    return by_formula("GroupNorm", [x, gamma, beta], attributes, y)


@generator
def gelus(rng: Rng) -> Case:
    x = sample(rng, [*sizes(rng, pick(rng, 0, 1, 2)), 7])
    return pick(
        rng,
        Case("Gelu", [x], domain=RUNTIME),
        Case("BiasGelu", [x, sample(rng, [7])], domain=RUNTIME),
        Case("FastGelu", [x, optional(rng, 7)], domain=RUNTIME),
        Case("QuickGelu", [x], {"alpha": pick(rng, None, 1.0)}, domain=RUNTIME),
    )


@generator
def bias_add(rng: Rng) -> Case:
    shape = sizes(rng, 3)
    x, bias, skip = sample(rng, shape), sample(rng, shape[2:]), sample(rng, shape)
    return by_formula("BiasAdd", [x, bias, skip], {}, x + bias + skip)


@generator
def bias_split_gelu(rng: Rng) -> Case:
    x, bias = sample(rng, [*between(rng, 1, 3, 2), 6]), sample(rng, [6])
    left, right = np.split(x + bias, 2, axis=2)
    return by_formula("BiasSplitGelu", [x, bias], {}, left * right / 2 * (1 + np.vectorize(math.erf)(right / math.sqrt(2))))


@generator
def bias_softmax(rng: Rng) -> Case:
    shape, inner, axis = between(rng, 1, 3, 4), pick(rng, 0, 1), pick(rng, 2, 3, -1)
    x, bias = sample(rng, shape), sample(rng, [1 if i == inner else size for i, size in enumerate(shape)])
    if inner and axis != 2:
        bias = bias[:, :, :1]
    powers = np.exp(x + bias)
    y = powers / powers.sum(tuple(range(axis % 4, 4)), keepdims=True)
    return by_formula("BiasSoftmax", [x, bias], {"axis": axis, "is_inner_broadcast": inner}, y)


@generator
def gemm_fast_gelu(rng: Rng) -> Case:
    x, weight, bias = sample(rng, [*between(rng, 1, 3, 2), 4]), sample(rng, [4, 5]), optional(rng, 5)
    y = plus(x.astype(np.float64) @ weight, bias)
    return by_formula(
        "GemmFastGelu", [x, weight, bias], {}, y / 2 * (1 + np.tanh(math.sqrt(2 / math.pi) * (y + 0.044715 * y**3)))
    )


@generator
def fused_mat_mul(rng: Rng) -> Case:
    """onnxruntime misreads a transposed A if B is a vector."""
    op, batch = pick(rng, "FusedMatMul", "FusedMatMul", "TransposeMatMul"), between(rng, 1, 3, pick(rng, 0, 1, 2))
    rows, depth, columns = between(rng, 2, 5, 3)
    inputs, attributes = [], {"alpha": pick(rng, None, 0.5)}
    for letter, matrix in ("A", [rows, depth]), ("B", [depth, columns]):
        trans, trans_batch = pick(rng, 0, 1), pick(rng, None, 1) if batch and op == "FusedMatMul" else None
        first, second = matrix[::-1] if trans else matrix
        own_batch = pick(rng, batch, batch, [])
        shape = [first, *batch, second] if trans_batch else [*own_batch, first, second]
        inputs.append(
            sample(rng, pick(rng, shape, shape, shape, [depth]) if letter == "B" and not attributes["transA"] else shape)
        )
        attributes |= {f"trans{letter}": trans, f"transBatch{letter}": trans_batch}
    return Case(op, inputs, attributes, domain=RUNTIME, tolerance=1e-4)


@generator
def fused_gemm(rng: Rng) -> Case:
    rows, depth, columns = between(rng, 2, 5, 3)
    a, b, trans_a, trans_b = sample(rng, [rows, depth]), sample(rng, [depth, columns]), pick(rng, 0, 1), pick(rng, 0, 1)
    names = "Relu Sigmoid Tanh Softplus Softsign LeakyRelu Elu Selu HardSigmoid ThresholdedRelu ScaledTanh ParametricSoftplus"
    attributes = {"transA": trans_a, "transB": trans_b, "alpha": 0.7, "beta": 1.5, "activation": pick(rng, *names.split())}
    attributes |= {"activation_alpha": 0.3, "activation_beta": 0.6, "activation_gamma": 1.2}
    return Case("FusedGemm", [a.T if trans_a else a, b.T if trans_b else b, optional(rng, columns)], attributes, domain=RUNTIME)


@generator
def mixture_of_experts(rng: Rng) -> Case:
    batch, length, experts = between(rng, 1, 4, 3)
    hidden, inner, activation = 4, 6, pick(rng, "relu", "gelu", "silu", "identity", "swiglu", "swiglu")
    width = 2 * inner if activation == "swiglu" else inner
    inputs = [
        sample(rng, pick(rng, [batch, length, hidden], [batch * length, hidden])),
        sample(rng, [batch * length, experts]),
        sample(rng, [experts, width, hidden]),
        optional(rng, experts, width),
        sample(rng, [experts, hidden, inner]),
        optional(rng, experts, hidden),
    ]
    attributes = {
        "k": int(rng.integers(1, experts + 1)),
        "activation_type": activation,
        "normalize_routing_weights": pick(rng, 0, 1),
    }
    if activation == "swiglu":
        attributes |= {"swiglu_fusion": 1, "swiglu_limit": pick(rng, None, 1.5), "activation_alpha": 1.7, "activation_beta": 1.0}
    return Case("MoE", inputs, attributes, domain=RUNTIME)


@generator
def aliases(rng: Rng) -> Case:
    x = sample(rng, [3, 4, 2])
    limits = [np.array(v, np.int32) for v in between(rng, -9, 9, 2)]
    return pick(
        rng,
        Case("GatherND", [x, rng.integers(3, size=[2, pick(rng, 1, 2)], dtype=np.int32)], domain=RUNTIME),
        Case("Trilu", [x, pick(rng, None, np.array(-1))], {"upper": pick(rng, None, 0)}, domain=RUNTIME),
        Case("Range", [*limits, *pick(rng, [], [np.array(-2, np.int32)])], domain=RUNTIME),
        Case("ExpandDims", [x, np.array(rng.integers(-4, 4), np.int32)], domain=RUNTIME),
    )


@generator
def inverse(rng: Rng) -> Case:
    size = int(rng.integers(1, 6))
    x = sample(rng, [*between(rng, 1, 3, pick(rng, 0, 1)), size, size], np.float64)
    return Case("Inverse", [x], domain=RUNTIME, tolerance=1e-9)


@generator
def distances(rng: Rng) -> Case:
    inputs = [sample(rng, [rows, 5]) for rows in between(rng, 1, 4, 2)]
    return Case("CDist", inputs, {"metric": pick(rng, "sqeuclidean", "euclidean")}, domain=RUNTIME)
