"""Spoil the operator tests of the onnx package, and answer with what onnxruntime makes of each mutant.

A mutant has one input longer on one axis or with an axis more, or lacks one attribute.
"""

import os
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
from onnx import helper, numpy_helper
from runtime import Arrays, Job, load, run, serve

CASES = Path(onnx.__file__).parent / "backend" / "test" / "data" / "node"
CASES_PER_OPERATOR = 2


def cases() -> Iterator[tuple[str, onnx.ModelProto, Arrays]]:
    """Yield the tests of one node that take and give only tensors."""
    for folder in sorted(CASES.iterdir()):
        model = onnx.load(folder / "model.onnx")
        graph = model.graph
        if len(graph.node) == 1 and all(port.type.HasField("tensor_type") for port in [*graph.input, *graph.output]):
            files = [folder / "test_data_set_0" / f"input_{i}.pb" for i in range(len(graph.input))]
            arrays = [numpy_helper.to_array(onnx.load_tensor(file)) for file in files]
            yield folder.name, model, {port.name: array for port, array in zip(graph.input, arrays, strict=True)}


def write(path: Path, original: onnx.ModelProto, inputs: Arrays, dropped: str = "") -> Arrays:
    """Write a model of these inputs, and return those to feed. Small ones after the first are constants, as in exports."""
    model = onnx.ModelProto()
    model.CopyFrom(original)
    graph, feeds = model.graph, {}
    del graph.input[:]
    for slot, (name, array) in enumerate(inputs.items()):
        if slot > 0 and array.size <= 16:
            graph.initializer.append(numpy_helper.from_array(array, name))
        else:
            graph.input.append(helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(array.dtype), array.shape))
            feeds[name] = array
    for output in graph.output:
        output.type.tensor_type.ClearField("shape")
    for attribute in [a for a in graph.node[0].attribute if a.name == dropped]:
        graph.node[0].attribute.remove(attribute)
    model.ir_version = max(model.ir_version, 4)
    onnx.save(model, path)
    return feeds


def runs(path: Path, feeds: Arrays) -> bool:
    """Try a model in a process of its own, since a kernel may crash on a mutant."""
    if child := os.fork():
        return os.waitpid(child, 0)[1] == 0
    try:
        os.close(2)
        run(load(str(path), fuse=False), feeds)
        os._exit(0)
    finally:
        os._exit(1)


def mutations(model: onnx.ModelProto, inputs: Arrays) -> Iterator[tuple[str, Arrays, str]]:
    for name, array in inputs.items():
        yield f"{name} gains an axis", inputs | {name: np.stack([array, array])}, ""
        for axis in range(array.ndim if array.size else 0):
            yield f"{name} grows on axis {axis}", inputs | {name: np.concatenate([array, array.take([0], axis)], axis)}, ""
    for attribute in model.graph.node[0].attribute:
        yield f"{attribute.name} is left out", inputs, attribute.name


def answer(job: Job) -> object:
    onnxruntime.set_default_logger_severity(4)
    folder, taken, mutants = Path(job["Folder"]), Counter[str](), []
    for name, model, inputs in cases():
        op, plain = model.graph.node[0].op_type, folder / f"{name}.onnx"
        if taken[op] == CASES_PER_OPERATOR or not runs(plain, write(plain, model, inputs)):
            continue
        taken[op] += 1
        mutants.append({"Path": str(plain), "Change": "", "Runs": True})
        for number, (change, changed, dropped) in enumerate(mutations(model, inputs)):
            path = folder / f"{name}.{number}.onnx"
            feeds = write(path, model, changed, dropped)
            mutants.append({"Path": str(path), "Change": change, "Runs": runs(path, feeds)})
    return mutants


if __name__ == "__main__":
    serve(answer)
