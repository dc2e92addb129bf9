"""Answer with the values of a model's numeric initializers, as text since JSON has no NaN."""

import numpy as np
import onnx
from onnx import numpy_helper
from runtime import Job, serve


def answer(job: Job) -> object:
    values = {}
    for tensor in onnx.load(job["Path"]).graph.initializer:
        if tensor.data_type != onnx.TensorProto.STRING:
            array = numpy_helper.to_array(tensor).ravel()
            array = array.astype(np.complex128).view(np.float64) if np.iscomplexobj(array) else array.astype(np.float64)
            values[tensor.name] = [repr(value) for value in array.tolist()]
    return values


if __name__ == "__main__":
    serve(answer)
