"""Convolution, pooling and Resize."""

from typing import Any

import numpy as np
from cases import Case, Rng, between, generator, patterned, pick, sample, sizes
from numpy.typing import DTypeLike


def window(rng: Rng, rank: int, dilated: bool = True) -> tuple[list[int], dict[str, Any]]:
    """Return a kernel's shape and the attributes of its window. onnxruntime has no dilation with SAME padding."""
    kernel = between(rng, 1, 4 if rank < 3 else 2, rank)
    auto_pad = pick(rng, None, None, None, "VALID", "SAME_UPPER", "SAME_LOWER")
    return kernel, {
        "auto_pad": auto_pad,
        "strides": pick(rng, None, between(rng, 1, 3, rank)),
        "dilations": pick(rng, None, between(rng, 1, 3, rank)) if dilated and auto_pad in (None, "VALID") else None,
        "pads": None if auto_pad else pick(rng, None, [int(rng.integers(k)) for k in kernel * 2]),
    }


def image(rng: Rng, channels: int, rank: int) -> list[int]:
    return [pick(rng, 0, 1, 1, 1, 2, 2, 3), channels, *between(rng, 1, 11 if rank < 3 else 6, rank)]


@generator
def conv(rng: Rng) -> Case:
    rank, (groups, channels, filters) = pick(rng, 1, 2, 2, 3), between(rng, 1, 5, 3)
    kernel, attributes = window(rng, rank)
    weight, bias = sample(rng, [groups * filters, channels, *kernel]), pick(rng, None, sample(rng, [groups * filters]))
    x = sample(rng, image(rng, groups * channels, rank))
    return Case("Conv", [x, weight, bias], attributes | {"group": groups}, pick(rng, 7, 11, 22))


@generator
def depthwise_conv(rng: Rng) -> Case:
    channels, (kernel, attributes) = pick(rng, 1, 2, 3), window(rng, 2)
    x, weight = sample(rng, [1, channels, *between(rng, 3, 27, 2)]), sample(rng, [channels * pick(rng, 1, 2), 1, *kernel])
    return Case("Conv", [x, weight, sample(rng, weight.shape[:1])], attributes | {"group": channels})


@generator
def large_conv(rng: Rng) -> Case:
    """The layers of real networks, with enough channels and positions to fill several tiles and a part of one."""
    channels, filters, size = pick(rng, 3, 17, 40), pick(rng, 7, 16, 33), pick(rng, 1, 3, 3, 5)
    groups = pick(rng, 1, 1, channels)
    weight = patterned(rng, [filters if groups == 1 else channels, channels // groups, size, size])
    x = patterned(rng, [pick(rng, 1, 2), channels, *between(rng, 9, 35, 2)])
    attributes = {"group": groups, "strides": [pick(rng, 1, 2)] * 2, "pads": [pick(rng, 0, size // 2)] * 4}
    return Case("Conv", [x, weight, pick(rng, None, patterned(rng, weight.shape[:1]))], attributes)


@generator
def large_pool(rng: Rng) -> Case:
    size = pick(rng, 2, 3)
    attributes = {"kernel_shape": [size] * 2, "strides": [pick(rng, 1, 2)] * 2, "pads": [pick(rng, 0, 1)] * 4}
    return Case(pick(rng, "MaxPool", "AveragePool"), [patterned(rng, [1, 5, *between(rng, 17, 45, 2)])], attributes)


@generator
def fused_conv(rng: Rng) -> Case:
    activation, settings = pick(
        rng, ("Relu", None), ("Sigmoid", None), ("LeakyRelu", [0.2]), ("Clip", [0.0, 2.0]), ("HardSigmoid", [0.3, 0.4])
    )
    inputs = [sample(rng, [1, 2, 5, 5]), sample(rng, [3, 2, 2, 2]), sample(rng, [3]), pick(rng, None, sample(rng, [1, 3, 4, 4]))]
    return Case("FusedConv", inputs, {"activation": activation, "activation_params": settings}, domain="com.microsoft")


@generator
def conv_transpose(rng: Rng) -> Case:
    rank, (groups, channels, filters) = pick(rng, 1, 2, 2, 3), between(rng, 1, 3, 3)
    kernel, attributes = window(rng, rank)
    shape, strides = [pick(rng, 1, 2), groups * channels, *between(rng, 1, 5, rank)], attributes["strides"] or [1] * rank
    if attributes["auto_pad"] is None:
        attributes["output_padding"] = pick(rng, None, [int(rng.integers(stride)) for stride in strides])
    if attributes["auto_pad"] is None and rng.random() < 0.3:
        full = [(size - 1) * stride + k for size, stride, k in zip(shape[2:], strides, kernel, strict=True)]
        attributes |= {"pads": None, "output_shape": [max(size - int(rng.integers(3)), 1) for size in full]}
    weight, bias = sample(rng, [groups * channels, filters, *kernel]), pick(rng, None, sample(rng, [groups * filters]))
    return Case("ConvTranspose", [sample(rng, shape), weight, bias], attributes | {"group": groups}, pick(rng, 11, 22))


def pool(rng: Rng, op: str, opset: int, dilated: bool, dtype: DTypeLike = np.float32) -> Case:
    rank = pick(rng, 1, 2, 2, 3)
    kernel, attributes = window(rng, rank, dilated)
    attributes |= {"kernel_shape": kernel, "ceil_mode": pick(rng, 0, 1) if opset >= 10 else None}
    if attributes["strides"] and "SAME" in (attributes["auto_pad"] or ""):
        # For a stride beyond the kernel, onnxruntime pads by a negative amount, unlike in its convolutions.
        attributes["strides"] = [min(pair) for pair in zip(kernel, attributes["strides"], strict=True)]
    shape = image(rng, pick(rng, 1, 2), rank)
    if attributes["dilations"]:  # a window that steps over the whole input has no maximum
        shape[2:] = [max(pair) for pair in zip(shape[2:], attributes["dilations"], strict=True)]
    return Case(op, [sample(rng, shape, dtype)], attributes, opset)


@generator
def max_pool(rng: Rng) -> Case:
    opset = pick(rng, 8, 12, 22)
    case = pool(rng, "MaxPool", opset, opset >= 10, pick(rng, np.float32, np.float32, np.float64, np.int8))
    case.outputs, case.attributes["storage_order"] = pick(rng, 1, 2), pick(rng, 0, 1)
    return case


@generator
def average_pool(rng: Rng) -> Case:
    opset = pick(rng, 7, 11, 19, 22)
    case = pool(rng, "AveragePool", opset, opset >= 19)
    case.attributes["count_include_pad"] = pick(rng, 0, 1)
    return case


@generator
def overhanging_average_pool(rng: Rng) -> Case:
    """The last window reaches beyond the padding."""
    attributes = {
        "kernel_shape": [3, 3],
        "strides": [2, 2],
        "pads": [pick(rng, 0, 1)] * 4,
        "ceil_mode": 1,
        "count_include_pad": 1,
    }
    return Case("AveragePool", [sample(rng, [1, 1, 4, pick(rng, 5, 6)])], attributes, pick(rng, 10, 11, 19, 22))


@generator
def lp_pool(rng: Rng) -> Case:
    case = pool(rng, "LpPool", pick(rng, 18, 22), True)
    case.attributes["p"] = pick(rng, 1, 2, 3)
    return case


@generator
def global_pool(rng: Rng) -> Case:
    op = pick(rng, "GlobalAveragePool", "GlobalMaxPool", "GlobalLpPool")
    return Case(op, [sample(rng, image(rng, 3, pick(rng, 1, 2, 3)))], opset=13)


@generator
def max_unpool(rng: Rng) -> Case:
    pooled, size = between(rng, 1, 3, 2), 2
    shape = [1, 1, *(size * n + pick(rng, 0, 1) for n in pooled)]
    rows, columns = (size * grid + rng.integers(size, size=pooled) for grid in np.indices(pooled))
    inputs = [sample(rng, [1, 1, *pooled]), (rows * shape[3] + columns)[None, None], np.array(shape)]
    return Case("MaxUnpool", inputs, {"kernel_shape": [size, size], "strides": [size, size]})


@generator
def col2im(rng: Rng) -> Case:
    spatial, block, strides = between(rng, 3, 7, 2), between(rng, 1, 3, 2), between(rng, 1, 2, 2)
    blocks = np.prod([(size + 2 - k) // stride + 1 for size, k, stride in zip(spatial, block, strides, strict=True)])
    x = sample(rng, [2, 2 * int(np.prod(block)), int(blocks)])
    return Case("Col2Im", [x, np.array(spatial), np.array(block)], {"strides": strides, "pads": [1] * 4})


@generator
def resize(rng: Rng) -> Case:
    """With align_corners and a scale that gives a fraction, onnxruntime differs from the conformance tests."""
    opset, mode = pick(rng, 11, 13, 18, 19), pick(rng, "nearest", "linear", "cubic")
    transform = pick(
        rng, "half_pixel", "pytorch_half_pixel", "asymmetric", "align_corners", "half_pixel_symmetric", "tf_crop_and_resize"
    )
    attributes: dict[str, Any] = {"mode": mode, "coordinate_transformation_mode": transform}
    if mode == "nearest":
        attributes["nearest_mode"] = pick(rng, "round_prefer_floor", "round_prefer_ceil", "floor", "ceil")
    if mode == "cubic":
        attributes |= {"cubic_coeff_a": pick(rng, -0.75, -0.5), "exclude_outside": pick(rng, 0, 1)}
    if mode != "nearest" and opset >= 18 and transform != "tf_crop_and_resize":
        attributes["antialias"] = pick(rng, 0, 1)
    x, empty = sample(rng, [pick(rng, 0, 1, 1, 1, 2), 2, *between(rng, 1, 9, 2)]), np.zeros(0, np.float32)
    roi = empty
    if transform == "tf_crop_and_resize":
        roi = np.array([0, 0, *rng.uniform(-0.2, 0.4, 2), 1, 1, *rng.uniform(0.6, 1.2, 2)], np.float32)
        attributes["extrapolation_value"] = 7.0
    if transform != "align_corners" and rng.random() < 0.5:
        scales = np.array([1, 1, *(pick(rng, 0.3, 0.5, 0.75, 1.5, 2, 2.6, 3) for _ in range(2))], np.float32)
        return Case("Resize", [x, roi, scales], attributes, opset)
    wanted = np.array(between(rng, 1, 14, 2))
    if roi.size:  # onnxruntime does not crop an axis that keeps its size
        wanted += wanted == x.shape[2:]
    return Case("Resize", [x, roi, empty, np.array([*x.shape[:2], *wanted])], attributes, opset)


@generator
def resize_some_axes(rng: Rng) -> Case:
    attributes = {
        "mode": pick(rng, "nearest", "linear"),
        "axes": pick(rng, [2, 3], [3, 2]),
        "keep_aspect_ratio_policy": pick(rng, "stretch", "not_larger", "not_smaller"),
    }
    return Case("Resize", [sample(rng, [1, 2, *between(rng, 2, 9, 2)]), None, None, np.array(between(rng, 2, 12, 2))], attributes)


@generator
def old_resize(rng: Rng) -> Case:
    op, opset = pick(rng, ("Upsample", 7), ("Upsample", 9), ("Resize", 10))
    scales = [1.0, 1.0, *(pick(rng, 1.0, 1.5, 2.0, 2.7, 0.5 if op == "Resize" else 3.0, 0.7) for _ in range(2))]
    x, attributes = sample(rng, [1, 2, *sizes(rng, 2, 7)]), {"mode": pick(rng, "nearest", "linear")}
    if opset == 7:
        return Case(op, [x], attributes | {"scales": scales}, opset)
    return Case(op, [x, np.array(scales, np.float32)], attributes, opset)
