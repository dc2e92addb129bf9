"""onnxruntime's attention operators."""

from typing import Any

import numpy as np
from cases import Array, Case, Rng, between, generator, pick, sample
from cases_attention import RUNTIME, join_heads, optional, reference_outputs

# A score beside the mask's -10000 has a step of 1e-3 in float32, which shows where a query's keys are all masked.
MASKED = 2e-3


def padding_mask(rng: Rng, batch: int, queries: int, keys: int, *others: Array) -> Array | None:
    ends = rng.integers(keys + 1, size=batch)
    with_offsets = np.concatenate([ends, np.arange(batch + 1) * queries, np.arange(batch + 1) * keys])
    flags = rng.integers(2, size=[batch, queries, keys])
    return pick(rng, None, None, *(mask.astype(np.int32) for mask in (ends, with_offsets, flags, flags[:, 0], *others)))


def mask_index(rng: Rng, batch: int, queries: int, keys: int) -> Array | None:
    return padding_mask(rng, batch, queries, keys, rng.integers(keys + 1, size=2 * batch), np.zeros([pick(rng, 1, batch), 1]))


def settings(rng: Rng, heads: int) -> dict[str, Any]:
    penalty = pick(rng, None, -2.0, float(np.finfo(np.float32).min))
    return {
        "num_heads": heads,
        "unidirectional": pick(rng, 0, 1),
        "scale": pick(rng, None, 0.0, 0.3),
        "mask_filter_value": penalty,
    }


def tolerance(mask: Array | None, attributes: dict[str, Any]) -> float:
    return MASKED if mask is not None and attributes["mask_filter_value"] is None else 1e-5


def score_bias(rng: Rng, batch: int, heads: int, queries: int, keys: int) -> Array | None:
    return optional(rng, pick(rng, 1, batch), pick(rng, 1, heads), queries, keys)


@generator
def projected_attention(rng: Rng) -> Case:
    batch, heads, length, size, features = between(rng, 1, 4, 5)
    attributes, past, widths = settings(rng, heads), pick(rng, 0, 0, 3), [heads * size] * 3
    if not past and pick(rng, True, False):
        widths[2] = heads * 5
        attributes["qkv_hidden_sizes"] = widths
    mask = mask_index(rng, batch, length, past + length)
    inputs = [sample(rng, [batch, length, features]), sample(rng, [features, sum(widths)]) / 2, sample(rng, [sum(widths)]), mask]
    inputs += [sample(rng, [2, batch, heads, past, size])] if past else [None, score_bias(rng, batch, heads, length, length)]
    outputs = 2 if past else 1 if "qkv_hidden_sizes" in attributes else pick(rng, 1, 2)
    return Case("Attention", inputs, attributes, domain=RUNTIME, outputs=outputs, tolerance=tolerance(mask, attributes))


@generator
def quantized_attention(rng: Rng) -> Case:
    """The input has 7 bits, because some processors saturate the sum of two products of 8 bits."""
    batch, heads, length, size = between(rng, 1, 4, 4)
    attributes, past, kind = settings(rng, heads), pick(rng, 0, 3), pick(rng, np.uint8, np.int8)
    columns, mask = 3 * heads * size, mask_index(rng, batch, length, past + length)
    per_column = pick(rng, [], [columns])
    inputs = [
        sample(rng, [batch, length, heads * size], np.uint8) // 2,
        sample(rng, [heads * size, columns], kind),
        sample(rng, [columns]),
        np.array(0.005, np.float32),
        np.asarray(rng.uniform(0.002, 0.004, per_column), np.float32),
        mask,
        pick(rng, None, np.array(60, np.uint8)),
        pick(rng, None, sample(rng, per_column, kind)),
        sample(rng, [2, batch, heads, past, size]) if past else None,
    ]
    return Case("QAttention", inputs, attributes, domain=RUNTIME, outputs=2, tolerance=tolerance(mask, attributes))


@generator
def multi_head_attention(rng: Rng) -> Case:
    batch, heads, queries, keys, size = between(rng, 1, 4, 5)
    past, attributes = pick(rng, 0, 0, 3), settings(rng, heads)
    value_size = size if past else pick(rng, size, 5)
    operands = [sample(rng, [batch, heads, keys, n]) for n in (size, value_size)]
    mask = padding_mask(rng, batch, queries, past + keys)
    inputs = [
        sample(rng, [batch, queries, heads * size]),
        *(operands if not past and value_size == size and pick(rng, True, False) else map(join_heads, operands)),
        optional(rng, heads * (2 * size + value_size)),
        mask,
        score_bias(rng, batch, heads, queries, past + keys),
        *(sample(rng, [batch, heads, past, size]) for _ in range(2 if past else 0)),
    ]
    outputs = pick(rng, 3, 4) if past else pick(rng, 1, 3, 4)
    case = Case("MultiHeadAttention", inputs, attributes, domain=RUNTIME, outputs=outputs, tolerance=tolerance(mask, attributes))
    case.expected = reference_outputs(case)
    return case


@generator
def packed_multi_head_attention(rng: Rng) -> Case:
    """Only GPUs take the packed forms, so the reference gets the same numbers unpacked."""
    batch, heads, length, size = between(rng, 1, 4, 4)
    packed, bias = sample(rng, [batch, length, heads, 3, size]), optional(rng, 3 * heads * size)
    operands = [packed[:, :, :, i].reshape(batch, length, -1) for i in range(3)]
    case = Case("MultiHeadAttention", [*operands, bias], {"num_heads": heads}, domain=RUNTIME)
    case.expected = reference_outputs(case)
    case.inputs = pick(rng, [packed, None, None, bias], [operands[0], packed[:, :, :, 1:], None, bias])
    return case


@generator
def beam_attention(rng: Rng) -> Case:
    """One step of a beam search, with caches of fixed length."""
    items, beams, heads, size, past = between(rng, 1, 3, 5)
    batch, capacity = items * beams, 6
    inputs = [
        *(sample(rng, [batch, 1, heads * size]) for _ in range(3)),
        *[None] * 3,
        *(sample(rng, [batch, heads, capacity, size]) for _ in range(2)),
        np.array([past], np.int32),
        rng.integers(beams, size=[items, beams, capacity], dtype=np.int32),
    ]
    case = Case("MultiHeadAttention", inputs, {"num_heads": heads}, domain=RUNTIME, outputs=3)
    case.outputs = pick(rng, 3, 4)
    case.expected = reference_outputs(case)
    return case


@generator
def group_query_attention(rng: Rng) -> Case:
    """A prompt, a later part of one sequence, or one more token for sequences of different lengths."""
    batch, key_heads, group = between(rng, 1, 3, 3)
    batch, count, past = pick(rng, (batch, 4, 0), (1, 3, 2), (batch, 1, 5))
    heads, size, total, dtype = key_heads * group, pick(rng, 16, 32), past + count, pick(rng, np.float32, np.float32, np.float16)
    last_positions = np.full(batch, total - 1, np.int32)
    if count == 1:
        last_positions[1:] = rng.integers(total, size=batch - 1)
    operands: list[Any] = [sample(rng, [batch, count, n * size]) for n in (heads, key_heads, key_heads)]
    capacity, rotary = pick(rng, past, total + 1, past or None), pick(rng, 0, 1)
    pairs = pick(rng, 8, size // 2)
    inputs = [
        *pick(rng, operands, [np.concatenate(operands, axis=2), None, None]),
        *(None if capacity is None else sample(rng, [batch, key_heads, capacity, size]) for _ in range(2)),
        last_positions,
        np.array(total, np.int32),
        *(np.cos(sample(rng, [12, pairs])) if rotary else None for _ in range(2)),
        pick(rng, None, rng.integers(8, size=[batch, count])) if rotary else None,
        score_bias(rng, batch, heads, count, total),
        optional(rng, heads),
    ]
    attributes = {
        "num_heads": heads,
        "kv_num_heads": key_heads,
        "do_rotary": rotary,
        "rotary_interleaved": pick(rng, 0, 1),
        "local_window_size": pick(rng, None, 1, 3, 9),
        "scale": pick(rng, None, 0.0, 0.1),
        "softcap": pick(rng, None, 0.7),
        "smooth_softmax": pick(rng, None, 0, 1),
        "qk_output": pick(rng, 0, 1, 2) if min(last_positions) == total - 1 else 0,  # it is undefined past a sequence's end
    }
    inputs = [x.astype(dtype) if x is not None and x.dtype == np.float32 else x for x in inputs]
    outputs, share = 4 if attributes["qk_output"] else 3, 2e-3 if dtype == np.float16 else 1e-5
    return Case("GroupQueryAttention", inputs, attributes, domain=RUNTIME, outputs=outputs, tolerance=share)


@generator
def padded_prompt(rng: Rng) -> Case:
    """onnxruntime leaves the padding's outputs undefined, so zero queries make each the mean of the values that it may see."""
    count, size = 4, 8
    values, last_positions = sample(rng, [2, count, size]), np.array([count - 1, rng.integers(count)], np.int32)
    zeros, means = np.zeros_like(values), values.cumsum(axis=1) / np.arange(1, count + 1, dtype=np.float32)[:, None]
    means[1, last_positions[1] :] = means[1, last_positions[1]]
    inputs = [zeros, zeros, values, None, None, last_positions, np.array(count, np.int32)]
    attributes, expected = {"num_heads": 1, "kv_num_heads": 1}, [means, zeros[:, None], values[:, None]]
    return Case("GroupQueryAttention", inputs, attributes, domain=RUNTIME, outputs=3, expected=expected)
