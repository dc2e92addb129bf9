"""Run an edited model, and answer how far it is from the same edit done in numpy around the original."""

from collections.abc import Callable
from typing import Any

import numpy as np
import onnx
import onnxruntime
from numpy.typing import NDArray
from runtime import Arrays, Job, load, run, sample_inputs, serve

Outputs = list[NDArray[Any]]
Expectation = Callable[[Job, onnxruntime.InferenceSession], tuple[Arrays, Outputs]]

MEAN, STD = np.array([0.485, 0.456, 0.406]), np.array([0.229, 0.224, 0.225])


def outputs(session: onnxruntime.InferenceSession, feeds: Arrays) -> Outputs:
    return list(run(session, feeds).values())


def same(_job: Job, original: onnxruntime.InferenceSession) -> tuple[Arrays, Outputs]:
    feeds = sample_inputs(original)
    return feeds, outputs(original, feeds)


def renamed(job: Job, original: onnxruntime.InferenceSession) -> tuple[Arrays, Outputs]:
    feeds, want = same(job, original)
    return {f"m.{name}": value for name, value in feeds.items()}, want


def preprocessed(_job: Job, original: onnxruntime.InferenceSession) -> tuple[Arrays, Outputs]:
    ((name, sample),) = sample_inputs(original).items()
    batch, _, height, width = sample.shape
    pixels = np.random.default_rng(0).integers(0, 256, (batch, height, width, 3), dtype=np.uint8)
    seen = ((pixels[..., ::-1] / 255 - MEAN) / STD).transpose(0, 3, 1, 2).astype(sample.dtype)
    return {name: pixels}, outputs(original, {name: seen})


def bound(job: Job, original: onnxruntime.InferenceSession) -> tuple[Arrays, Outputs]:
    feeds = sample_inputs(original)
    feeds[job["Name"]] = np.load(job["File"])
    want = outputs(original, feeds)
    del feeds[job["Name"]]
    return feeds, want


def cast(job: Job, original: onnxruntime.InferenceSession) -> tuple[Arrays, Outputs]:
    feeds, want = same(job, original)
    feeds[job["Name"]] = feeds[job["Name"]].astype(np.int32)
    return feeds, [want[0].astype(np.float64), *want[1:]]


def scaled(job: Job, original: onnxruntime.InferenceSession) -> tuple[Arrays, Outputs]:
    feeds, want = same(job, original)
    feeds["temperature"] = np.array(0.25, want[0].dtype)
    return feeds, [np.clip(want[0] * 0.5, 0, 6) / feeds["temperature"], *want[1:]]


def appended(job: Job, original: onnxruntime.InferenceSession) -> tuple[Arrays, Outputs]:
    feeds, ours = same(job, original)
    other = load(job["File"], fuse=False)
    return feeds, ours[1:] + outputs(other, {other.get_inputs()[0].name: ours[0]})


def with_nodes(change: Callable[[onnx.NodeProto], None]) -> Expectation:
    """Expect what the original gives after a loop over its nodes, as people write one today."""

    def expect(job: Job, original: onnxruntime.InferenceSession) -> tuple[Arrays, Outputs]:
        model = onnx.load(job["Original"])
        for node in [*model.graph.node, *(node for function in model.functions for node in function.node)]:
            change(node)
        changed = onnxruntime.InferenceSession(model.SerializeToString(), providers=["CPUExecutionProvider"])
        feeds = sample_inputs(original)
        want = outputs(changed, feeds)
        assert not all(np.allclose(a, b, rtol=1e-3) for a, b in zip(want, outputs(original, feeds), strict=True))
        return feeds, want

    return expect


def make_leaky(node: onnx.NodeProto) -> None:
    if node.op_type == "Relu":
        node.op_type = "LeakyRelu"
        node.attribute.append(onnx.helper.make_attribute("alpha", 0.3))


def drop_relu(node: onnx.NodeProto) -> None:
    if node.op_type == "Relu":
        node.op_type = "Identity"


def widen_epsilon(node: onnx.NodeProto) -> None:
    for attribute in node.attribute:
        if node.op_type == "LayerNormalization" and attribute.name == "epsilon":
            attribute.f = 0.5


EXPECTATIONS: dict[str, Expectation] = {
    **{expect.__name__: expect for expect in (same, renamed, preprocessed, bound, cast, scaled, appended)},
    **{change.__name__: with_nodes(change) for change in (make_leaky, drop_relu, widen_epsilon)},
}


def answer(job: Job) -> object:
    onnx.checker.check_model(job["Edited"], full_check=True)
    feeds, want = EXPECTATIONS[job["Expectation"]](job, load(job["Original"], fuse=False))
    worst = 0.0
    for a, b in zip(want, outputs(load(job["Edited"], fuse=False), feeds), strict=True):
        assert (a.dtype, a.shape) == (b.dtype, b.shape), (a.dtype, a.shape, b.dtype, b.shape)
        assert np.isfinite(a).all() and np.isfinite(b).all()
        worst = max(worst, float(np.abs(a.astype(float) - b).max() / max(np.abs(a).max(), 1e-30)))
    return worst


if __name__ == "__main__":
    serve(answer)
