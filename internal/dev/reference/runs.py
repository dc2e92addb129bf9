"""Answer whether onnxruntime loads and runs a model, with every dynamic dim at 3."""

from pathlib import Path

import numpy as np
import onnx
from mutants import runs
from onnx import helper
from runtime import Job, serve


def answer(job: Job) -> object:
    graph = onnx.load(job["Path"]).graph
    defaults = {weight.name for weight in graph.initializer}
    feeds = {}
    for port in graph.input:
        if port.name not in defaults:
            tensor = port.type.tensor_type
            feeds[port.name] = np.ones(
                [d.dim_value or 3 for d in tensor.shape.dim], helper.tensor_dtype_to_np_dtype(tensor.elem_type)
            )
    return runs(Path(job["Path"]), feeds)


if __name__ == "__main__":
    serve(answer)
