"""The standard's attention operators, and the operators with a state that onnxruntime also has."""

from typing import Any

import numpy as np
import onnx
from cases import Array, Case, Rng, between, build, generator, pick, sample, sizes
from engine import run_reference
from onnx.reference import ReferenceEvaluator

RUNTIME = "com.microsoft"


def optional(rng: Rng, *shape: int) -> Array | None:
    return pick(rng, None, sample(rng, shape))


def join_heads(x: Array) -> Array:
    return x.transpose(0, 2, 1, 3).reshape(x.shape[0], x.shape[2], x.shape[1] * x.shape[3])


def reference_outputs(case: Case) -> list[Array]:
    """Run a case in onnxruntime with its outputs declared as float32, since it cannot infer the types of them all."""
    model, feeds = build(case, with_weights=False)
    for output in model.graph.output:
        output.type.tensor_type.elem_type = onnx.TensorProto.FLOAT
    return run_reference(model.SerializeToString(), feeds)


def by_specification(case: Case) -> Case:
    """Take the outputs from the onnx package's evaluator, where onnxruntime 1.26 lacks a form or departs from the text."""
    model, feeds = build(case, with_weights=False)
    outputs: Any = ReferenceEvaluator(model).run(None, feeds)
    case.expected = [np.asarray(output, case.inputs[0].dtype) for output in outputs]
    return case


def plain_attention(rng: Rng, queries: int, keys: int) -> Case:
    """Return a case with seven input slots and no mask."""
    batch, key_heads, group, size, value_size = between(rng, 1, 3, 5)
    heads, past = key_heads * group, pick(rng, None, 0, 1, 4)
    shapes = [batch, heads, queries, size], [batch, key_heads, keys, size], [batch, key_heads, keys, value_size]
    operands = [sample(rng, shape) for shape in shapes]
    attributes: dict[str, Any] = {"is_causal": pick(rng, 0, 1), "scale": pick(rng, None, 0.3)}
    if pick(rng, True, False):
        operands = [join_heads(x) for x in operands]
        attributes |= {"q_num_heads": heads, "kv_num_heads": key_heads}
    caches = [None if past is None else sample(rng, [batch, key_heads, past, n]) for n in (size, value_size)]
    return Case("Attention", [*operands, None, *caches, None], attributes, 24, outputs=1 if past is None else 3)


def score_shape(case: Case) -> list[int]:
    queries, keys, past = case.inputs[0], case.inputs[1], case.inputs[4]
    heads = case.attributes.get("q_num_heads", queries.shape[1])
    return [len(queries), heads, queries.shape[-2], keys.shape[-2] + (0 if past is None else past.shape[2])]


@generator
def attention(rng: Rng) -> Case:
    """onnxruntime does not make a lone query causal, so there are two or more. A bool mask may hide all of a query's keys."""
    case = plain_attention(rng, *between(rng, 2, 5, 2))
    batch, heads, queries, keys = score_shape(case)
    shape = pick(rng, [queries, keys], [pick(rng, 1, batch), pick(rng, 1, heads), queries, keys])
    inputs = list(case.inputs)
    inputs[3] = pick(rng, None, sample(rng, shape), sample(rng, shape, np.bool_))
    if inputs[4] is None and (inputs[3] is None or inputs[3].dtype == np.bool_):
        inputs[6] = pick(rng, None, rng.integers(keys + 1, size=batch))
    if inputs[6] is None:
        inputs, case.opset = inputs[:6], pick(rng, 23, 24)
    case.inputs = inputs
    return case


@generator
def long_attention(rng: Rng) -> Case:
    """The queries fill several blocks."""
    return plain_attention(rng, *between(rng, 65, 100, 2))


@generator
def attention_scores(rng: Rng) -> Case:
    case = plain_attention(rng, *between(rng, 1, 5, 2))
    batch, heads, queries, keys = score_shape(case)
    shape = [pick(rng, 1, batch), pick(rng, 1, heads), queries, int(rng.integers(1, keys + 1))]
    case.inputs = [*case.inputs[:3], pick(rng, None, sample(rng, shape[pick(rng, 0, 1, 2) :])), *case.inputs[4:]]
    mode = pick(rng, 0, 1, 2, 3)
    case.attributes |= {"qk_matmul_output_mode": mode, "softcap": pick(rng, None, 0.7) if mode else None}
    case.outputs = 4
    if pick(rng, False, False, True):
        case.attributes["softmax_precision"], case.tolerance = onnx.TensorProto.FLOAT16, 2e-3
    elif pick(rng, False, True):
        case.inputs = [None if x is None else x.astype(np.float64) for x in case.inputs]
    return by_specification(case)


@generator
def flex_attention(rng: Rng) -> Case:
    batch, key_heads, group, queries, keys, size, value_size = between(rng, 1, 3, 7)
    shapes = [batch, key_heads * group, queries, size], [batch, key_heads, keys, size], [batch, key_heads, keys, value_size]
    attributes = {
        "scale": pick(rng, None, 0.3),
        "score_mod": pick(rng, None, onnx.parser.parse_graph("g (float[] s) => (float[] t) { t = Tanh(s) }")),
        "prob_mod": pick(rng, None, onnx.parser.parse_graph("g (float[] p) => (float[] q) { q = Mul(p, p) }")),
    }
    return by_specification(Case("FlexAttention", [sample(rng, shape) for shape in shapes], attributes, 1, "ai.onnx.preview"))


@generator
def rotary_embedding(rng: Rng) -> Case:
    batch, heads, length, pairs = between(rng, 1, 4, 4)
    size, domain = 2 * pairs + pick(rng, 0, 0, 2, 6), pick(rng, "", RUNTIME)
    x, positions = sample(rng, [batch, heads, length, size]), rng.integers(9, size=[batch, length])
    attributes = {"interleaved": pick(rng, 0, 1), "rotary_embedding_dim": None, "num_heads": heads}
    if size > 2 * pairs:
        attributes["rotary_embedding_dim"] = 2 * pairs
    elif domain:
        attributes["num_heads"] = pick(rng, None, heads)
    x, tables = pick(rng, x, join_heads(x)), [sample(rng, [9, pairs]) for _ in range(2)]
    if domain:
        inputs = [x, pick(rng, positions, rng.integers(5, size=1)), *tables]
    else:
        inputs = pick(rng, [x, *tables, positions], [x, *(table[positions] for table in tables)])
    return Case("RotaryEmbedding", inputs, attributes, domain=domain)


@generator
def tensor_scatter(rng: Rng) -> Case:
    shape, mode = between(rng, 1, 4, pick(rng, 2, 3, 4)), pick(rng, "linear", "circular")
    axis, dtype = int(rng.integers(1, len(shape))), pick(rng, np.float32, np.int64, np.bool_)
    past, size = sample(rng, shape, dtype), shape[axis]
    shape[axis] = int(rng.integers(1, size + 1))
    starts = rng.integers(3 * size if mode == "circular" else size - shape[axis] + 1, size=shape[0])
    attributes = {"axis": pick(rng, axis, axis - len(shape)), "mode": mode}
    return Case("TensorScatter", [past, sample(rng, shape, dtype), pick(rng, None, starts)], attributes, 24)


@generator
def linear_attention(rng: Rng) -> Case:
    batch, length, size, value_size = between(rng, 1, 4, 4)
    rule, domain = pick(rng, "linear", "gated", "delta", "gated_delta"), pick(rng, "", RUNTIME)
    query_heads, key_heads, heads = pick(rng, (1, 1, 1), (4, 2, 2), (3, 1, 1), *([(2, 2, 4), (4, 1, 2)] if domain else []))
    inputs = [
        *(sample(rng, [batch, length, width]) for width in (query_heads * size, key_heads * size, heads * value_size)),
        optional(rng, batch, heads, size, value_size),
        -np.abs(sample(rng, [batch, length, heads * pick(rng, 1, size)])) if "gated" in rule else None,
        rng.random([batch, length, pick(rng, 1, heads)], np.float32) if "delta" in rule else None,
    ]
    attributes = {"q_num_heads": query_heads, "kv_num_heads": heads, "update_rule": rule, "scale": pick(rng, None, 0.0, 0.3)}
    case = Case("LinearAttention", inputs, attributes, 27, domain, outputs=2, tolerance=1e-4)
    return case if domain else by_specification(case)


@generator
def causal_conv(rng: Rng) -> Case:
    batch, channels, length, taps = between(rng, 1, 5, 4)
    x, weight, domain = sample(rng, [batch, channels, length]), sample(rng, [channels, 1, taps]), pick(rng, "", RUNTIME)
    inputs = [x, weight, optional(rng, channels), optional(rng, batch, channels, taps - 1)]
    case = Case("CausalConvWithState", inputs, {"activation": pick(rng, None, "silu", "swish")}, 27, domain, outputs=2)
    return case if domain else by_specification(case)


@generator
def empty_attention(rng: Rng) -> Case:
    """With no keys, the weighted sum has no terms."""
    batch, queries, keys = pick(rng, (0, 2, 2), (2, 0, 2), (2, 2, 0))
    size, value_size = sizes(rng, 2)
    shapes = [batch, 2, queries, size], [batch, 1, keys, size], [batch, 1, keys, value_size]
    expected = [np.zeros([batch, 2, queries, value_size], np.float32)]
    return Case("Attention", [sample(rng, shape) for shape in shapes], {"is_causal": pick(rng, 0, 1)}, expected=expected)
