"""Answer with numpy's statistics of each initializer, and with whether its exported .npy file holds the same values."""

from pathlib import Path

import numpy as np
import onnx
from runtime import Job, serve


def answer(job: Job) -> object:
    answers = []
    for i, tensor in enumerate(onnx.load(job["Path"]).graph.initializer):
        array, exported = onnx.numpy_helper.to_array(tensor), np.load(Path(job["Exports"]) / f"{i}.npy")
        if array.dtype.kind in "OU":
            answers.append({"Exported": array.tolist() == exported.tolist()})
            continue
        same = array.shape == exported.shape and np.array_equal(array.astype(exported.dtype), exported, equal_nan=True)
        values = np.abs(array.astype(np.complex128)) if array.dtype.kind == "c" else array.astype(np.float64)
        finite = values[np.isfinite(values)]
        numbers = [finite.min(), finite.max(), finite.mean(), finite.std()] if finite.size else []
        counts = [int(np.sum(test)) for test in (values == 0, np.isnan(values), np.isinf(values))]
        answers.append({"Exported": bool(same), "Numbers": numbers, "Counts": counts})
    return answers


if __name__ == "__main__":
    serve(answer)
