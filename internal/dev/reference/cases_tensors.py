"""Element-wise arithmetic, broadcasting, reductions, products, slicing and indexing.

Some cases are not drawn, because onnxruntime gets them wrong: it ignores a negative axis when it reduces an empty tensor,
and returns uninitialized memory for a matrix times an empty vector and for a ReverseSequence of length 0.
"""

from typing import Any

import numpy as np
import onnx
from cases import Array, Case, Rng, between, generator, patterned, pick, sample, sizes
from numpy.typing import DTypeLike

FLOAT16_STEP = 2e-3  # two of float16's steps at the largest value


def any_type(rng: Rng) -> str:
    return pick(rng, "float32", "float32", "float64", "int32", "int64")


def any_tensor(rng: Rng, least_rank: int = 0, dtype: DTypeLike | None = None) -> Array:
    return sample(rng, sizes(rng, int(rng.integers(least_rank, 5))), dtype or any_type(rng))


def any_axis(rng: Rng, rank: int) -> int:
    return int(rng.integers(-rank, rank))


def some_axes(rng: Rng, rank: int) -> list[int]:
    return [int(axis) - pick(rng, 0, rank) for axis in rng.permutation(rank)[: int(rng.integers(1, rank + 1))]]


def narrowed(rng: Rng, shape: list[int]) -> list[int]:
    """Return a shape that broadcasts to another."""
    return [pick(rng, size, size, 1) for size in shape[int(rng.integers(len(shape) + 1)) :]]


def ints(*values: int) -> Array:
    return np.array(values, np.int64)


@generator
def unary(rng: Rng) -> Case:
    names = (
        "Abs Neg Sign Ceil Floor Round Exp Log Sqrt Erf Sin Cos Tan Asin Acos Atan Sinh Cosh Asinh Acosh Atanh Reciprocal IsNaN "
        "Relu Sigmoid Tanh Softplus Softsign Mish HardSwish LeakyRelu Elu Celu Selu ThresholdedRelu Shrink HardSigmoid Gelu"
    )
    dtype = pick(rng, "float32", "float32", "float16")
    x = any_tensor(rng, 0, dtype)
    return Case(pick(rng, *names.split()), [x], tolerance=FLOAT16_STEP if dtype == "float16" else 1e-5)


@generator
def arithmetic(rng: Rng) -> Case:
    op, shape, dtype = pick(rng, "Add", "Sub", "Mul", "Div", "Min", "Max", "Mod"), sizes(rng, 4), any_type(rng)
    a, b = (sample(rng, narrowed(rng, shape), dtype) for _ in range(2))
    b[b == 0] = 3
    return Case(op, [a, b], {"fmod": 1 if a.dtype.kind == "f" else pick(rng, 0, 1)} if op == "Mod" else {})


@generator
def long_broadcast(rng: Rng) -> Case:
    shape = [2, pick(rng, 1030, 1100)]
    return Case("Sub", [sample(rng, narrowed(rng, shape), np.int8) for _ in range(2)])


@generator
def variadic(rng: Rng) -> Case:
    shape = sizes(rng, 3)
    return Case(pick(rng, "Sum", "Min", "Max"), [sample(rng, narrowed(rng, shape)) for _ in range(pick(rng, 1, 2, 4))])


@generator
def comparison_and_logic(rng: Rng) -> Case:
    op, dtype = pick(
        rng,
        *((op, any_type(rng)) for op in ("Equal", "Less", "LessOrEqual", "Greater", "GreaterOrEqual")),
        *((op, "bool") for op in ("And", "Or", "Xor")),
        *((op, pick(rng, "int8", "uint16", "int64")) for op in ("BitwiseAnd", "BitwiseOr", "BitwiseXor")),
    )
    shape = sizes(rng, 4)
    return Case(op, [sample(rng, narrowed(rng, shape), dtype) for _ in range(2)])


@generator
def power(rng: Rng) -> Case:
    shape = sizes(rng, 3)
    exponent = np.asarray(np.abs(sample(rng, narrowed(rng, shape), any_type(rng))))
    return Case("Pow", [sample(rng, narrowed(rng, shape), pick(rng, np.float32, np.float64)), exponent])


@generator
def where(rng: Rng) -> Case:
    shape, dtype = sizes(rng, 4), any_type(rng)
    return Case("Where", [sample(rng, narrowed(rng, shape), kind) for kind in (np.bool_, dtype, dtype)])


@generator
def clip_and_prelu(rng: Rng) -> Case:
    x = any_tensor(rng, 1, np.float32)
    limits = [pick(rng, None, sample(rng, [])) for _ in range(2)]
    return pick(rng, Case("Clip", [x, *limits]), Case("PRelu", [x, sample(rng, narrowed(rng, list(x.shape)))]))


@generator
def cast(rng: Rng) -> Case:
    types: list[Any] = [np.float16, np.float32, np.float64, np.int8, np.int16, np.int32, np.int64, np.bool_]
    to = onnx.helper.np_dtype_to_tensor_dtype(np.dtype(pick(rng, *types, np.object_)))
    return Case("Cast", [any_tensor(rng, 0, pick(rng, *types))], {"to": to}, tolerance=0)


@generator
def reduction(rng: Rng) -> Case:
    op = "Reduce" + pick(rng, "Sum", "Mean", "Prod", "Max", "Min", "L1", "L2", "SumSquare", "LogSum", "LogSumExp")
    x = any_tensor(rng, 1, pick(rng, np.float32, np.float64, np.int32 if op[6:] in ("Sum", "Mean", "Max", "L1") else np.float32))
    axes, attributes = pick(rng, None, some_axes(rng, x.ndim), some_axes(rng, x.ndim)), {"keepdims": pick(rng, 0, 1)}
    if axes and x.size == 0:
        axes = [axis % x.ndim for axis in axes]
    if op == "ReduceLogSum":
        x = np.abs(x)
    if rng.random() < 0.4:
        return Case(op, [x], attributes | {"axes": axes}, 11)
    return Case(op, [x, axes and ints(*axes)], attributes | {"noop_with_empty_axes": pick(rng, 0, 1)})


@generator
def along_an_axis(rng: Rng) -> Case:
    x = any_tensor(rng, 1, np.float32)
    axis, flag, other = any_axis(rng, x.ndim), pick(rng, 0, 1), pick(rng, 0, 1)
    ties = sample(rng, x.shape if x.shape[axis] else [1] * x.ndim, np.int32)
    if x.size == 0:
        axis %= x.ndim
    return pick(
        rng,
        Case(pick(rng, "Softmax", "LogSoftmax", "Hardmax"), [x], {"axis": axis}, pick(rng, 11, 13)),
        Case(pick(rng, "ArgMax", "ArgMin"), [ties], {"axis": axis, "keepdims": flag, "select_last_index": other}),
        Case("CumSum", [x, np.array(axis)], {"exclusive": flag, "reverse": other}),
        Case("TopK", [ties, ints(int(rng.integers(ties.shape[axis] + 1)))], {"axis": axis, "largest": flag}, outputs=2),
        Case("Unique", [ties // 6], {"axis": pick(rng, None, axis), "sorted": flag}, outputs=4),
    )


@generator
def matmul(rng: Rng) -> Case:
    batch, (m, k, n), dtype = sizes(rng, 2, 3), sizes(rng, 3, 9), any_type(rng)
    a, b = pick(rng, [k], [*narrowed(rng, batch), m, k], [m, k]), pick(rng, [k], [*narrowed(rng, batch), k, n], [k, n])
    if k == 0:
        b = [k, n]
    return Case("MatMul", [sample(rng, a, dtype), sample(rng, b, dtype)])


@generator
def gemm(rng: Rng) -> Case:
    (m, k, n), (transpose_a, transpose_b) = sizes(rng, 3, 19), between(rng, 0, 1, 2)
    a, b = sample(rng, [k, m] if transpose_a else [m, k]), sample(rng, [n, k] if transpose_b else [k, n])
    attributes = {"transA": transpose_a, "transB": transpose_b, "alpha": pick(rng, 1.0, 0.5), "beta": pick(rng, 1.0, 0.0, 2.0)}
    return Case("Gemm", [a, b, pick(rng, None, sample(rng, narrowed(rng, [m, n])))], attributes)


@generator
def large_product(rng: Rng) -> Case:
    """The matrices fill several tiles and a part of one."""
    m, k, n = pick(rng, 1, 2, 13, 50, 131), pick(rng, 5, 64, 259, 530), pick(rng, 1, 16, 35, 130)
    transpose_a, transpose_b = between(rng, 0, 1, 2)
    a, b = patterned(rng, [k, m] if transpose_a else [m, k]), patterned(rng, [n, k] if transpose_b else [k, n])
    return pick(
        rng,
        Case("Gemm", [a, b, pick(rng, None, patterned(rng, [n]))], {"transA": transpose_a, "transB": transpose_b}),
        Case("MatMul", [patterned(rng, pick(rng, [m, k], [2, m, k])), patterned(rng, pick(rng, [k, n], [2, k, n]))]),
    )


@generator
def long_rows(rng: Rng) -> Case:
    """The rows fill several vector registers and a part of one."""
    x = 3 * patterned(rng, [3, pick(rng, 67, 130, 1029)])
    op = pick(rng, "Exp", "Erf", "Tanh", "Sigmoid", "Gelu", "Relu", "Softmax", "LogSoftmax", "Transpose")
    return pick(
        rng,
        Case(op, [x]),
        Case(pick(rng, "ReduceSum", "ReduceMean", "ReduceMax"), [x, ints(pick(rng, 0, 1))]),
        Case(pick(rng, "Add", "Mul", "LayerNormalization"), [x, patterned(rng, x.shape[1:])]),
    )


@generator
def einsum(rng: Rng) -> Case:
    equation = pick(
        rng, "ij,jk", "bij,bkj->bki", "ii->i", "iij->j", "ij->", "i,j->ji", "...ij,...jk->...ik", "ab,bc,cd->da", "aB,B", "i...,i"
    )
    size = dict(zip("abcdijkB.", between(rng, 1, 4, 9), strict=True))
    terms = equation.split("->")[0].replace("...", ".").split(",")
    return Case("Einsum", [sample(rng, [size[label] for label in term]) for term in terms], {"equation": equation})


@generator
def determinant(rng: Rng) -> Case:
    n = pick(rng, 1, 2, 5)
    return Case("Det", [sample(rng, [*between(rng, 1, 3, pick(rng, 0, 2)), n, n]) + 5 * np.eye(n, dtype=np.float32)[::-1]])


@generator
def slicing(rng: Rng) -> Case:
    """With a negative step, onnxruntime takes the largest integer as an end to mean the start of the axis."""
    x = any_tensor(rng, 1)
    axes = some_axes(rng, x.ndim)
    starts, ends = (between(rng, -7, 7, len(axes)) for _ in range(2))
    if rng.random() < 0.2:
        return Case("Slice", [x], {"starts": starts, "ends": ends, "axes": [axis % x.ndim for axis in axes]}, 9)
    steps = [pick(rng, 1, 1, 2, 3, -1, -2) for _ in axes]
    ends = [pick(rng, end, 2**63 - 1 if step > 0 else -(2**63)) for end, step in zip(ends, steps, strict=True)]
    return Case("Slice", [x, ints(*starts), ints(*ends), ints(*axes), ints(*steps)])


@generator
def pad(rng: Rng) -> Case:
    x, mode = any_tensor(rng, 1), pick(rng, "constant", "edge", "reflect", "wrap")
    axes = some_axes(rng, x.ndim)
    pads = [int(rng.integers(-1 if x.shape[axis] > 2 else 0, max(x.shape[axis] - 1, 1))) for axis in axes * 2]
    return Case("Pad", [x, ints(*pads), pick(rng, None, sample(rng, [], x.dtype)), ints(*axes)], {"mode": mode})


@generator
def joining(rng: Rng) -> Case:
    x = any_tensor(rng, 1)
    axis, parts = any_axis(rng, x.ndim), between(rng, 0, 3, 3)
    pieces = [sample(rng, [part if i == axis % x.ndim else size for i, size in enumerate(x.shape)], x.dtype) for part in parts]
    whole = np.concatenate(pieces, axis)
    return pick(
        rng,
        Case("Concat", pieces, {"axis": axis}),
        Case("Split", [whole, ints(*parts)], {"axis": axis}, outputs=3),
        Case("Split", [whole], {"axis": axis, "num_outputs": 2}, outputs=2),
        Case("SplitToSequence", [x, pick(rng, None, np.array(2))], {"axis": axis}),
        Case("ConcatFromSequence", [[x, x]], {"axis": axis, "new_axis": pick(rng, 0, 1)}),
    )


@generator
def reshaping(rng: Rng) -> Case:
    x = any_tensor(rng, 1)
    return pick(
        rng,
        Case("Transpose", [x], {"perm": pick(rng, None, [int(axis) for axis in rng.permutation(x.ndim)])}),
        Case("Expand", [sample(rng, narrowed(rng, list(x.shape))), ints(*narrowed(rng, list(x.shape)))]),
        Case("Tile", [x, ints(*between(rng, 0, 2, x.ndim))]),
        Case("Flatten", [x], {"axis": int(rng.integers(-x.ndim, x.ndim + 1))}),
        Case("Reshape", [x, ints(0, -1, 1)]),
        Case("Squeeze", [x]),
        Case("Unsqueeze", [x, ints(-1, 0)]),
        Case("Shape", [x], dict(zip(("start", "end"), between(rng, -5, 5, 2), strict=True))),
        Case("DepthToSpace", [sample(rng, [2, 8, 1, 3])], {"blocksize": 2, "mode": pick(rng, "DCR", "CRD")}),
        Case("SpaceToDepth", [sample(rng, [1, 2, 4, 6])], {"blocksize": 2}),
    )


@generator
def gather_and_scatter(rng: Rng) -> Case:
    x = sample(rng, between(rng, 1, 4, pick(rng, 1, 2, 3)), any_type(rng))
    axis, depth = any_axis(rng, x.ndim), int(rng.integers(1, x.ndim + 1))
    elements = rng.integers(-x.shape[axis], x.shape[axis], [int(rng.integers(1, size + 1)) for size in x.shape])
    slices = np.stack([rng.integers(-size, size, [2, 3]) for size in x.shape[:depth]], -1)
    combine = pick(rng, "add", "mul", "min", "max")
    return pick(
        rng,
        Case("Gather", [x, np.asarray(rng.integers(-x.shape[axis], x.shape[axis], sizes(rng, pick(rng, 0, 2))))], {"axis": axis}),
        Case("GatherElements", [x, elements], {"axis": axis}),
        Case("GatherND", [x, slices]),
        Case("GatherND", [np.stack([x, -x]), slices], {"batch_dims": 1}),
        Case("ScatterElements", [x, elements, sample(rng, elements.shape, x.dtype)], {"axis": axis, "reduction": combine}),
        Case("ScatterND", [x, slices, sample(rng, [2, 3, *x.shape[depth:]], x.dtype)], {"reduction": combine}),
    )


@generator
def selection(rng: Rng) -> Case:
    x = any_tensor(rng, 2, np.float32)
    axis, batch = any_axis(rng, x.ndim), pick(rng, 0, 1)
    lengths = 1 + rng.integers(max(x.shape[1 - batch], 1), size=x.shape[batch])
    return pick(
        rng,
        Case("NonZero", [x > 0]),
        Case("Compress", [x, sample(rng, [x.shape[axis]], np.bool_)], {"axis": pick(rng, None, axis)}),
        Case("OneHot", [sample(rng, x.shape[:2], np.int64), np.array(5), sample(rng, [2])], {"axis": any_axis(rng, 3)}),
        Case("Trilu", [x, np.array(pick(rng, -7, -1, 0, 2, 7))], {"upper": pick(rng, 0, 1)}),
        Case("ReverseSequence", [x, lengths], {"batch_axis": batch, "time_axis": 1 - batch}),
        Case("EyeLike", [sample(rng, x.shape[:2])], {"k": pick(rng, -2, 0, 1)}),
        Case("Range", [np.array(n, x.dtype) for n in (pick(rng, -3, 4), pick(rng, 0, 9), pick(rng, 0.5, 2, -1.5))]),
    )
