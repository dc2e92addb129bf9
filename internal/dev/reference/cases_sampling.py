"""Operators that read an image at computed positions, and the others of object detection."""

import numpy as np
from cases import Array, Case, Rng, between, generator, pick, sample, sizes


def quarters(rng: Rng, least: int, most: int, *shape: int) -> Array:
    """Return multiples of a quarter, among which ties and whole pixels are common."""
    return np.asarray(rng.integers(4 * least, 4 * most + 1, shape) / 4, np.float32)


@generator
def non_max_suppression(rng: Rng) -> Case:
    batch, classes, count = *between(rng, 1, 3, 2), pick(rng, 0, 1, 5, 20)
    most, overlap = np.array([pick(rng, -1, 0, 2, 4, 2**63 - 1)]), np.array([pick(rng, 0, 0.25, 0.5, 1)], np.float32)
    limits = [most, pick(rng, None, overlap, overlap), pick(rng, None, quarters(rng, -1, 1, 1))]
    inputs = [quarters(rng, 0, 2, batch, count, 4), quarters(rng, -1, 2, batch, classes, count), *limits]
    return Case("NonMaxSuppression", inputs[: pick(rng, 2, 5, 5, 5)], {"center_point_box": pick(rng, 0, 1)}, pick(rng, 10, 11))


@generator
def roi_align(rng: Rng) -> Case:
    dtype, opset, count = pick(rng, np.float32, np.float64), pick(rng, 10, 16, 22), pick(rng, 0, 1, 3)
    x, corners = sample(rng, between(rng, 1, 6, 4), dtype), rng.uniform(-3, 5, [count, 2])
    regions = np.hstack([corners, corners + rng.uniform(0, 6, [count, 2])]).astype(dtype)
    attributes = {
        "mode": pick(rng, "avg", "max"),
        "output_height": pick(rng, None, 2, 3),
        "output_width": pick(rng, None, 2, 3),
        "sampling_ratio": pick(rng, 0, 1, 2),
        "spatial_scale": pick(rng, None, 0.5, 1.5),
        "coordinate_transformation_mode": pick(rng, None, "half_pixel", "output_half_pixel") if opset > 10 else None,
    }
    return Case("RoiAlign", [x, regions, rng.integers(len(x), size=count)], attributes, opset)


@generator
def max_roi_pool(rng: Rng) -> Case:
    x = sample(rng, between(rng, 1, 7, 4))
    regions = np.hstack([rng.integers(len(x), size=[3, 1]), quarters(rng, -2, 3, 3, 2), quarters(rng, 1, 9, 3, 2)])
    attributes = {"pooled_shape": between(rng, 1, 3, 2), "spatial_scale": pick(rng, None, 0.5)}
    return Case("MaxRoiPool", [x, regions.astype(np.float32)], attributes, pick(rng, 7, 21))


@generator
def grid_sample(rng: Rng) -> Case:
    opset = pick(rng, 16, 20, 22)
    mode = pick(rng, "nearest", *(["linear", "cubic"] if opset > 16 else ["bilinear", "bicubic"]))
    axes = pick(rng, 2, 3) if opset > 16 and mode != "cubic" else 2
    x = sample(rng, between(rng, 1, 4, axes + 2), pick(rng, np.float32, np.float32, np.float64))
    shape = [len(x), *sizes(rng, axes, 3), axes]
    grid = pick(rng, sample(rng, shape), quarters(rng, -4, 4, *shape)).astype(x.dtype)
    attributes = {"mode": mode, "padding_mode": pick(rng, "zeros", "border", "reflection"), "align_corners": pick(rng, 0, 1)}
    domain = pick(rng, "", "com.microsoft") if opset == 16 else ""
    return Case("GridSample", [x, grid], attributes, opset, domain, tolerance=5e-5)


@generator
def affine_grid(rng: Rng) -> Case:
    size = between(rng, 1, 4, pick(rng, 4, 5))
    theta = sample(rng, [size[0], len(size) - 2, len(size) - 1])
    return Case("AffineGrid", [theta, np.array(size)], {"align_corners": pick(rng, 0, 1)})


@generator
def deform_conv(rng: Rng) -> Case:
    batch, groups, offset_groups, filters = between(rng, 1, 2, 4)
    kernel, strides, dilations, pads = between(rng, 1, 3, 2), between(rng, 1, 2, 2), between(rng, 1, 2, 2), between(rng, 0, 2, 4)
    x = sample(rng, [batch, groups * offset_groups, *between(rng, 5, 6, 2)], pick(rng, np.float32, np.float64))
    out = [(x.shape[2 + i] + pads[i] + pads[2 + i] - dilations[i] * (kernel[i] - 1) - 1) // strides[i] + 1 for i in range(2)]
    taps = offset_groups * kernel[0] * kernel[1]
    inputs = [
        x,
        sample(rng, [groups * filters, offset_groups, *kernel], x.dtype),
        quarters(rng, -2, 2, batch, 2 * taps, *out).astype(x.dtype),
        pick(rng, None, sample(rng, [groups * filters], x.dtype)),
        pick(rng, None, quarters(rng, 0, 1, batch, taps, *out).astype(x.dtype)),
    ]
    attributes = {"group": groups, "offset_group": offset_groups, "strides": strides, "dilations": dilations, "pads": pads}
    return Case("DeformConv", inputs, attributes, pick(rng, 19, 22))


@generator
def early_image_operators(rng: Rng) -> Case:
    x = sample(rng, [*between(rng, 1, 3, 2), *between(rng, 5, 7, 2)])
    return pick(
        rng,
        Case("ImageScaler", [x], {"scale": 0.5, "bias": sample(rng, x.shape[1:2]).tolist()}, 7),
        Case("Crop", [x], {"border": between(rng, 0, 2, 4), "scale": pick(rng, None, between(rng, 1, 3, 2))}, 7),
    )
