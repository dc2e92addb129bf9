"""Fourier transforms, windows and mel filters."""

import numpy as np
import onnx
from cases import Array, Case, Rng, between, generator, pick, sample
from engine import Value


def as_complex(x: Array) -> Array:
    return np.asarray(x.astype(np.float64) @ np.array([1, 1j])[: x.shape[-1]])


def as_parts(y: Array, like: Array) -> Array:
    return np.stack([y.real, y.imag] if np.iscomplexobj(y) else [y], -1).astype(like.dtype)


@generator
def dft(rng: Rng) -> Case:
    """numpy decides, since onnxruntime lacks the one-sided inverse, misshapes a signal without a batch, and can give NaN."""
    inverse, onesided, rank = pick(rng, 0, 1), pick(rng, 0, 1), pick(rng, 2, 3, 4)
    axis, shape = int(rng.integers(rank - 1)), [*between(rng, 1, 3, rank - 1), 1 + inverse if onesided else pick(rng, 1, 2)]
    shape[axis] = pick(rng, 2, 3, 8, 12, 17)
    x, length = sample(rng, shape, pick(rng, np.float32, np.float64)), pick(rng, None, pick(rng, 1, 2, 4, 5, 16, 21))
    transform = getattr(np.fft, "i" * inverse + "r" * onesided + "fft")
    y = as_parts(transform(as_complex(x).real if x.shape[-1] == 1 else as_complex(x), length, axis), x)
    inputs, attributes = [x, length and np.array(length)], {"inverse": inverse, "onesided": onesided}
    axis = pick(rng, axis, axis - rank)
    return pick(
        rng,
        Case("DFT", inputs, attributes | {"axis": axis}, 17, expected=[y]),
        Case("DFT", [*inputs, np.array(axis)], attributes, 20, expected=[y]),
    )


@generator
def stft(rng: Rng) -> Case:
    """numpy decides for a complex signal, where onnxruntime reads outside its input."""
    onesided, length, step = pick(rng, 0, 1), pick(rng, 4, 5, 8, 12), pick(rng, 1, 3, 4)
    x = sample(rng, [pick(rng, 1, 2), length + pick(rng, 0, 1, 9), 1 if onesided else pick(rng, 1, 2)])
    window, size = sample(rng, [length]), np.array(length)
    frame: list[Value] = pick(rng, [window], [None, size], [window, size])
    case = Case("STFT", [x, np.array(step), *frame], {"onesided": onesided})
    if x.shape[-1] == 2:
        frames = np.lib.stride_tricks.sliding_window_view(as_complex(x), length, axis=1)[:, ::step]
        case.expected = [as_parts(np.fft.fft(frames if frame[0] is None else frames * window), x)]
    return case


@generator
def windows(rng: Rng) -> Case:
    attributes = {"periodic": pick(rng, None, 0, 1), "output_datatype": pick(rng, None, onnx.TensorProto.DOUBLE)}
    size = np.array(pick(rng, 3, 8, 25), pick(rng, np.int32, np.int64))
    return Case(pick(rng, "HannWindow", "HammingWindow", "BlackmanWindow"), [size], attributes)


@generator
def mel_weights(rng: Rng) -> Case:
    rate = pick(rng, 8000, 16000, 44100)
    edges = [np.array(hertz, np.float32) for hertz in (pick(rng, 0, 20, 300), rate / pick(rng, 2, 2.5))]
    return Case("MelWeightMatrix", [np.array(pick(rng, 1, 8, 20)), np.array(pick(rng, 16, 51, 128)), np.array(rate), *edges])
