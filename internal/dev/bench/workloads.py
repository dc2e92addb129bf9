"""Write the benchmark models into a folder: python workloads.py DIR [NAME...]

heavy  1.5 GB of inline float32 weights, about 1,400 nodes
deep   100,000 nodes with exporter-style names and tiny weights
deep10k, deep1m  the same graph at a tenth and at ten times the size, to measure growth
constants, typed  300 MB of weights, in Constant nodes or as float_data
branches  20,000 Ifs, with a dead node in each branch

Each NAME.onnx has an input in NAME.npz.
"""

import sys
from itertools import pairwise
from pathlib import Path

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

NODES_PER_BLOCK = 10


def residual_stack(blocks: int, width: int, storage: str) -> onnx.ModelProto:
    rng = np.random.default_rng(0)
    nodes, weights, x = [], [], "input"

    def op(block: int, kind: str, label: str, inputs: list[str], **attrs: int | list[int]) -> str:
        name = f"/model/layers.{block}/{label}/{kind}"
        nodes.append(helper.make_node(kind, inputs, [name + "_output_0"], name))
        nodes[-1].attribute.extend(helper.make_attribute(key, value) for key, value in attrs.items())
        return name + "_output_0"

    def weight(block: int, label: str, *shape: int) -> str:
        name = f"model.layers.{block}.{label}"
        data = rng.standard_normal(shape, dtype=np.float32) * np.float32(0.02)
        if storage == "constants":
            nodes.append(helper.make_node("Constant", [], [name], value=numpy_helper.from_array(data)))
        elif storage == "typed":
            weights.append(helper.make_tensor(name, TensorProto.FLOAT, shape, data.ravel().tolist()))
        else:
            weights.append(numpy_helper.from_array(data, name))
        return name

    for b in range(blocks):
        h = op(b, "LayerNormalization", "norm", [x, weight(b, "norm.weight", width)], axis=-1)
        h = op(b, "MatMul", "up", [h, weight(b, "up.weight", width, width)])
        h = op(b, "Add", "up", [h, weight(b, "up.bias", width)])
        h = op(b, "Mul", "act", [h, op(b, "Sigmoid", "act", [h])])
        h = op(b, "Transpose", "mix.0", [h], perm=[0, 2, 1])
        h = op(b, "Softmax", "mix", [h], axis=-1)
        h = op(b, "Transpose", "mix.1", [h], perm=[0, 2, 1])
        h = op(b, "MatMul", "down", [h, weight(b, "down.weight", width, width)])
        x = op(b, "Add", "residual", [x, h])

    shape: list[str | int] = ["batch", "sequence", width]
    graph = helper.make_graph(
        nodes,
        "stack",
        [helper.make_tensor_value_info("input", TensorProto.FLOAT, shape)],
        [helper.make_tensor_value_info(x, TensorProto.FLOAT, shape)],
        weights,
    )
    return helper.make_model(graph, ir_version=10, opset_imports=[helper.make_opsetid("", 18)])


def branches(count: int, width: int) -> onnx.ModelProto:
    def port(name: str) -> onnx.ValueInfoProto:
        return helper.make_tensor_value_info(name, TensorProto.FLOAT, ["batch", "sequence", width])

    def branch(kind: str, x: str) -> onnx.GraphProto:
        nodes = [helper.make_node(kind, [x], [f"{x}_{kind}"]), helper.make_node("Neg", [x], [f"{x}_{kind}_dead"])]
        return helper.make_graph(nodes, kind, [], [port(f"{x}_{kind}")])

    names = ["input", *(f"y{i}" for i in range(count))]
    nodes = [
        helper.make_node("If", ["condition"], [y], then_branch=branch("Relu", x), else_branch=branch("Abs", x))
        for x, y in pairwise(names)
    ]
    condition = helper.make_tensor_value_info("condition", TensorProto.BOOL, [])
    graph = helper.make_graph(nodes, "branches", [port(names[0]), condition], [port(names[-1])])
    return helper.make_model(graph, ir_version=10, opset_imports=[helper.make_opsetid("", 18)])


WORKLOADS: dict[str, tuple[int, int, str]] = {
    "heavy": (140, 1152, "raw"),
    "deep": (100_000 // NODES_PER_BLOCK, 4, "raw"),
    "deep10k": (10_000 // NODES_PER_BLOCK, 4, "raw"),
    "deep1m": (1_000_000 // NODES_PER_BLOCK, 4, "raw"),
    "constants": (28, 1152, "constants"),
    "typed": (28, 1152, "typed"),
    "branches": (20_000, 4, "branches"),
}

if __name__ == "__main__":
    folder = Path(sys.argv[1])
    folder.mkdir(parents=True, exist_ok=True)
    for workload in sys.argv[2:] or WORKLOADS:
        path = folder / f"{workload}.onnx"
        blocks, width, form = WORKLOADS[workload]
        if not path.exists():
            onnx.save(branches(blocks, width) if form == "branches" else residual_stack(blocks, width, form), path)
        sample = np.random.default_rng(0).standard_normal((1, 16, width), np.float32)
        np.savez(path.with_suffix(".npz"), input=sample)
