"""Give the binary inputs as numpy saves them, and say where what it saves and reports differs from what numpy expects."""

import json
import subprocess
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import helper
from runtime import Job, serve

NAMES = ["plain", "/layer.0/Add:0", "größe"]


def answer(job: Job) -> list[str]:
    given = np.arange(24).reshape(2, 3, 4).astype(job["Given"], order=job["Order"])
    expected = given.astype(job["Declared"])
    elem = onnx.TensorProto.STRING if expected.dtype.kind == "U" else helper.np_dtype_to_tensor_dtype(expected.dtype)
    inputs = [helper.make_tensor_value_info(name, elem, ["n", 3, 4]) for name in NAMES]
    outputs = [helper.make_tensor_value_info(name + " copy", elem, None) for name in NAMES]
    nodes = [helper.make_node("Identity", [name], [name + " copy"]) for name in NAMES]
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        onnx.save(helper.make_model(helper.make_graph(nodes, "copies", inputs, outputs)), folder / "model.onnx")
        arrays: dict[str, Any] = dict.fromkeys(NAMES[1:], given)
        (np.savez_compressed if job["Compressed"] else np.savez)(folder / "in.npz", **arrays)
        np.save(folder / "one.npy", given)
        command = [job["Binary"], "run", "model.onnx", "--inputs=in.npz", "--input=plain=one.npy", "--save=out.npz", "--json"]
        done = subprocess.run(command, cwd=folder, capture_output=True, check=False)
        if done.returncode != 0:
            return [done.stderr.decode()]
        with np.load(folder / "out.npz") as archive:
            saved = dict(archive)
    report = json.loads(done.stdout)
    checks = {
        "keys": list(saved) == [name + " copy" for name in NAMES],
        "values": all(np.array_equal(value, expected) for value in saved.values()),
        "types": all(value.dtype.kind == "U" or value.dtype == expected.dtype for value in saved.values()),
        "note": any("converted" in note for note in report["notes"]) == (given.dtype.name != expected.dtype.name),
    }
    if expected.dtype.kind != "U":
        numbers = np.abs(expected).astype(np.float64)
        reported = [report["outputs"][0][key] for key in ("min", "max", "mean", "std")]
        checks["statistics"] = np.allclose(reported, [numbers.min(), numbers.max(), numbers.mean(), numbers.std()], rtol=1e-6)
    return [name for name, holds in checks.items() if not holds]


if __name__ == "__main__":
    serve(answer)
