"""Quantized operators. Weights have seven bits, since on AVX2 onnxruntime saturates sums of pairs of 8-bit products."""

from typing import Any

import numpy as np
from cases import Array, Case, Rng, between, generator, pick, sample, sizes
from cases_windows import window
from numpy.typing import DTypeLike

RUNTIME = "com.microsoft"


def byte_type(rng: Rng) -> type[np.integer[Any]]:
    return pick(rng, np.uint8, np.int8)


def scale(rng: Rng, shape: list[int] | None = None, size: float = 0.05) -> Array:
    return np.asarray(rng.uniform(size / 2, size, shape or []), np.float32)


def weights(rng: Rng, shape: list[int], dtype: DTypeLike) -> Array:
    return np.asarray(sample(rng, shape, dtype) // 2, dtype)


def quantized(rng: Rng, shape: list[int], dtype: DTypeLike) -> list[Array]:
    return [sample(rng, shape, dtype), scale(rng), sample(rng, [], dtype)]


def granularity(rng: Rng, shape: list[int]) -> tuple[list[int], dict[str, Any]]:
    axis, block = int(rng.integers(-len(shape), len(shape))), pick(rng, 2, 3)
    blocks = [-(-size // block) if i == axis % len(shape) else size for i, size in enumerate(shape)]
    return pick(rng, ([], {}), ([shape[axis]], {"axis": axis}), (blocks, {"axis": axis, "block_size": block}))


@generator
def quantize(rng: Rng) -> Case:
    x = sample(rng, sizes(rng, pick(rng, 1, 2, 3), 7))
    shape, attributes = granularity(rng, list(x.shape))
    zero = sample(rng, shape, pick(rng, np.uint8, np.int8, np.int16, np.uint16))
    return Case("QuantizeLinear", [x, scale(rng, shape), pick(rng, zero, zero, None)], attributes)


@generator
def dequantize(rng: Rng) -> Case:
    x = sample(rng, sizes(rng, pick(rng, 1, 2, 3), 7), pick(rng, np.uint8, np.int8, np.int16))
    shape, attributes = granularity(rng, list(x.shape))
    return Case("DequantizeLinear", [x, scale(rng, shape), pick(rng, None, sample(rng, shape, x.dtype))], attributes)


@generator
def dynamic_quantize(rng: Rng) -> Case:
    x = sample(rng, between(rng, 1, 7, 2))
    return Case("DynamicQuantizeLinear", [pick(rng, x, x, np.abs(x), -np.abs(x), x * 0)], outputs=3, tolerance=0)


@generator
def products(rng: Rng) -> Case:
    (m, k, n), left, right = between(rng, 1, 9, 3), byte_type(rng), byte_type(rng)
    a, a_scale, a_zero = quantized(rng, pick(rng, [m, k], [2, m, k]), left)
    columns = pick(rng, [], [n])
    b, b_scale, b_zero = weights(rng, [k, n], right), scale(rng, columns), weights(rng, columns, right)
    output, bias = [scale(rng, size=0.5), sample(rng, [], left)], pick(rng, None, sample(rng, [n]))
    flip = pick(rng, 0, 1)
    general = [a.reshape(-1, k), a_scale, a_zero, b.T if flip else b, b_scale, b_zero, sample(rng, [n], np.int32)]
    return pick(
        rng,
        Case("MatMulInteger", [a, b, a_zero, b_zero]),
        Case("QLinearMatMul", [a, a_scale, a_zero, b, b_scale, b_zero, *output]),
        Case("MatMulIntegerToFloat", [a, b, a_scale, b_scale, a_zero, b_zero, bias], domain=RUNTIME),
        Case("DynamicQuantizeMatMul", [sample(rng, [m, k]), b, b_scale, b_zero, bias], domain=RUNTIME),
        Case("QGemm", general + pick(rng, [], output), {"transB": flip, "alpha": pick(rng, 1.0, 0.7)}, domain=RUNTIME),
    )


@generator
def convolutions(rng: Rng) -> Case:
    (groups, channels, filters), left, right = between(rng, 1, 3, 3), byte_type(rng), byte_type(rng)
    kernel, attributes = window(rng, 2)
    attributes["group"], filters = groups, filters * groups
    x, x_scale, x_zero = quantized(rng, [1, groups * channels, *between(rng, 5, 9, 2)], left)
    w, w_zero = weights(rng, [filters, channels, *kernel], right), weights(rng, [], right)
    rest = [x_scale, x_zero, w, scale(rng, pick(rng, [], [filters])), w_zero, scale(rng, size=1), sample(rng, [], left)]
    bias = pick(rng, None, sample(rng, [filters], np.int32))
    return pick(
        rng,
        Case("ConvInteger", [x, w, x_zero, w_zero], attributes),
        Case("QLinearConv", [x, *rest, bias], attributes),
        Case("QLinearConv", [x.transpose(0, 2, 3, 1), *rest, bias], attributes | {"channels_last": 1}, domain=RUNTIME),
    )


@generator
def layers(rng: Rng) -> Case:
    """With the usual scale of 1/256, onnxruntime's QLinearSoftmax wraps a probability of 1 around to -128."""
    dtype, shape = byte_type(rng), between(rng, 2, 5, 4)
    x, other, output = quantized(rng, shape, dtype), quantized(rng, shape[-1:], dtype), quantized(rng, [], dtype)[1:]
    pooling, lowest = {"kernel_shape": [2, 2], "pads": [1, 0, 0, 1]}, np.array(np.iinfo(dtype).min, dtype)
    case = pick(
        rng,
        Case(pick(rng, "QLinearAdd", "QLinearMul"), x + other + output),
        Case(pick(rng, "QLinearSigmoid", "QLinearLeakyRelu"), x + output),
        Case("QLinearGlobalAveragePool", x + output, {"channels_last": pick(rng, 0, 1)}),
        Case("QLinearAveragePool", x + output, pooling | {"channels_last": pick(rng, 0, 1)}),
        Case(
            "QLinearAveragePool", x + output, pooling | {"strides": [2, 2], "ceil_mode": 1, "count_include_pad": pick(rng, 0, 1)}
        ),
        Case("NhwcMaxPool", x[:1], pooling),
        Case("QLinearConcat", output + x + quantized(rng, shape, dtype), {"axis": pick(rng, 0, 1, -1)}),
        Case("QLinearWhere", [sample(rng, shape, np.bool_), *x, *other, *output]),
        Case("QLinearSoftmax", [*x, np.array(1 / 128, np.float32), lowest], {"axis": 1, "opset": pick(rng, 11, 13)}),
    )
    case.domain = RUNTIME
    return case


@generator
def dynamic_lstm(rng: Rng) -> Case:
    (steps, features, hidden), n, dtype = between(rng, 1, 4, 3), pick(rng, 1, 2), byte_type(rng)
    shape = pick(rng, [n], [n, 4 * hidden])
    matrices = [weights(rng, [n, depth, 4 * hidden], dtype) for depth in (features, hidden)]
    parameters = [part for _ in range(2) for part in (scale(rng, shape, 0.01), np.full(shape, pick(rng, 0, 60), dtype))]
    inputs = [sample(rng, [steps, 1, features]), *matrices, sample(rng, [n, 8 * hidden]), None, None, None, None, *parameters]
    attributes = {"hidden_size": hidden, "direction": "forward" if n == 1 else "bidirectional"}
    return Case("DynamicQuantizeLSTM", inputs, attributes, domain=RUNTIME, outputs=3, tolerance=1e-4)


@generator
def matmul_n_bits(rng: Rng) -> Case:
    k, n, bits, block = pick(rng, 16, 40, 64), pick(rng, 1, 3, 8), pick(rng, 2, 4, 4, 8), pick(rng, 16, 32)
    blocks = -(-k // block)
    zeros = pick(rng, None, sample(rng, [n, -(-blocks * bits // 8)], np.uint8), np.abs(sample(rng, [n, blocks])))
    packed = sample(rng, [n, blocks, block * bits // 8], np.uint8)
    inputs = [sample(rng, [2, 2, k]), packed, scale(rng, [n, blocks]), zeros, None, pick(rng, None, sample(rng, [n]))]
    return Case("MatMulNBits", inputs, {"K": k, "N": n, "bits": bits, "block_size": block}, domain=RUNTIME)


@generator
def matmul_bnb4(rng: Rng) -> Case:
    k, n, block = pick(rng, 7, 16, 40), pick(rng, 1, 3, 8), pick(rng, 16, 32)
    inputs = [
        sample(rng, pick(rng, [3, k], [2, 2, k])),
        sample(rng, [-(-k * n // 2)], np.uint8),
        scale(rng, [-(-k * n // block)]),
    ]
    return Case("MatMulBnb4", inputs, {"K": k, "N": n, "block_size": block, "quant_type": pick(rng, 0, 1)}, domain=RUNTIME)


@generator
def gather_blocks(rng: Rng) -> Case:
    bits, blocks = pick(rng, 4, 8), pick(rng, 2, 4)  # onnxruntime misplaces the zero points of an odd number
    data, zeros = sample(rng, [5, blocks * 2 * bits], np.uint8), sample(rng, [5, -(-blocks * bits // 8)], np.uint8)
    inputs = [data, rng.integers(-5, 5, [2, 3]), scale(rng, [5, blocks]), pick(rng, None, zeros)]
    return Case("GatherBlockQuantized", inputs, {"bits": bits, "block_size": 16}, domain=RUNTIME)
