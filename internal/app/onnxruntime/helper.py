"""Run models on onnxruntime for onnxtui, which starts this script from a temporary folder of its own.

A request on stdin, and a reply on stdout, is a line of JSON. The bytes of its model or of its tensors follow that line.
Names and strings are in base64, since they need not be UTF-8. The script keeps to the syntax of Python 3.8.
"""

# zip has no strict= before Python 3.10.
# ruff: noqa: B905

from __future__ import annotations

import base64
import ctypes
import io
import json
import os
import select
import shutil
import signal
import statistics
import sys
import time
from pathlib import Path
from typing import Any

FOLDER = Path(__file__).resolve().parent
CPU = "CPUExecutionProvider"
STRING = 8

# The element types as onnxruntime spells them, by their number in ONNX.
ELEMENT_TYPE_NAMES = (
    "undefined float uint8 int8 uint16 int16 int32 int64 string bool float16 double uint32 uint64 complex64 complex128 bfloat16 "
    "float8e4m3fn float8e4m3fnuz float8e5m2 float8e5m2fnuz uint4 int4 float4e2m1 float8e8m0 uint2 int2"
)
ELEMENT_TYPES = {name: number for number, name in enumerate(ELEMENT_TYPE_NAMES.split())}
DTYPES = {1: "f4", 2: "u1", 3: "i1", 4: "u2", 5: "i2", 6: "i4", 7: "i8", 9: "?", 10: "f2", 11: "f8", 12: "u4", 13: "u8"}


def exit_with_parent() -> None:
    """Fork a watcher that cleans up when stdin closes. A thread would have to wait while onnxruntime holds the GIL."""
    worker = os.getpid()
    if sys.platform == "win32" or os.fork() != 0:
        return
    os.closerange(1, 3)
    watch = select.poll()
    watch.register(0, select.POLLHUP)
    watch.poll()
    if os.getppid() == worker:
        os.kill(worker, signal.SIGKILL)
    shutil.rmtree(FOLDER, ignore_errors=True)
    os._exit(0)


exit_with_parent()
requests, replies = sys.stdin.buffer, os.fdopen(os.dup(1), "wb")
os.dup2(2, 1)  # whatever a library prints must not be mistaken for a reply
replies.write(b"\nonnxtui helper\n")


def reply(header: dict[str, Any], blobs: list[Any] | None = None) -> None:
    replies.write(json.dumps(header).encode() + b"\n")
    for blob in blobs or []:
        replies.write(blob)
    replies.flush()


try:
    import numpy as np
    import onnxruntime as ort
except Exception as error:
    missing = error.name if isinstance(error, ModuleNotFoundError) else ""
    reply({"Error": f"{type(error).__name__}: {error}", "Missing": missing})
    sys.exit(1)


def decode_name(encoded: str) -> str | bytes:
    data = base64.b64decode(encoded)
    try:
        return data.decode()
    except UnicodeDecodeError:
        return data


def read_value(header: dict[str, Any], body: io.BytesIO) -> object:
    kind, items = header["Kind"], [read_value(item, body) for item in header.get("Items", [])]
    if kind == "none":
        return None
    if kind == "sequence":
        return items
    if kind == "map":
        return dict(zip(np.asarray(items[0]).tolist(), np.asarray(items[1]).tolist()))
    if header["Elem"] == STRING:
        return np.array([base64.b64decode(text).decode() for text in header.get("Texts", [])], object).reshape(header["Shape"])
    data = body.read(header["Size"])
    if header["Elem"] in DTYPES:
        return np.frombuffer(data, DTYPES[header["Elem"]]).reshape(header["Shape"]).copy()
    tensor = ort.OrtValue.ortvalue_from_shape_and_type(header["Shape"], header["Elem"])
    ctypes.memmove(tensor.data_ptr(), data, min(len(data), tensor.tensor_size_in_bytes()))
    return tensor


def element_type(declared: str) -> int:
    """Return the innermost element type of a type such as seq(map(int64,tensor(float))), or 0."""
    return ELEMENT_TYPES.get(declared.rstrip(")").replace(",", "(").rpartition("(")[2].lower(), 0)


def fits_numpy(declared: str) -> bool:
    return (element_type(declared) in DTYPES or element_type(declared) == STRING) and "sparse" not in declared


def encode(value: object, declared: str, blobs: list[Any]) -> dict[str, Any]:
    """Return the header of a value, and add its bytes to the blobs."""
    outer, _, inner = declared.partition("(")
    elem = element_type(declared)
    if outer == "optional":
        return {"Kind": "optional", "Items": [] if value is None else [encode(value, inner, blobs)]}
    if isinstance(value, list):
        return {"Kind": "sequence", "Elem": 0 if "map" in inner else elem, "Items": [encode(v, inner, blobs) for v in value]}
    if isinstance(value, dict):
        parts = [(list(value), f"tensor({inner.partition(',')[0]})"), (list(value.values()), f"tensor({inner.partition(',')[2]}")]
        arrays = [(np.array(part, DTYPES.get(element_type(kind), "O")), kind) for part, kind in parts]
        return {"Kind": "map", "Items": [encode(array, kind, blobs) for array, kind in arrays]}
    if isinstance(value, np.ndarray) and elem == STRING:
        texts = [base64.b64encode(text.encode()).decode() for text in value.flat]
        return {"Kind": "tensor", "Elem": elem, "Shape": value.shape, "Texts": texts}
    if isinstance(value, np.ndarray):
        blobs.append(np.ascontiguousarray(value, DTYPES[elem]).reshape(-1).view("u1"))
        return {"Kind": "tensor", "Elem": elem, "Shape": value.shape, "Size": len(blobs[-1])}
    if isinstance(value, ort.OrtValue) and value.has_value() and value.device_name() == "cpu":
        blobs.append(ctypes.string_at(value.data_ptr(), value.tensor_size_in_bytes()))
        return {"Kind": "tensor", "Elem": elem, "Shape": value.shape(), "Size": len(blobs[-1])}
    return {"Kind": "none"}


class Runtime:
    """Holds one session at a time."""

    session: Any = None
    has_memory_limit = False

    def load(self, request: dict[str, Any]) -> None:
        self.session, model = None, request["Body"]
        options = ort.SessionOptions()
        options.intra_op_num_threads = request["Threads"]
        if not self.has_memory_limit:
            arena = ort.OrtMemoryInfo("Cpu", ort.OrtAllocatorType.ORT_ARENA_ALLOCATOR, 0, ort.OrtMemType.DEFAULT)
            ort.create_and_register_allocator(arena, ort.OrtArenaCfg(request["Memory"], -1, -1, -1))
            self.has_memory_limit = True
        options.add_session_config_entry("session.use_env_allocators", "1")
        if not request["Optimize"]:
            options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_DISABLE_ALL
        options.enable_profiling, options.profile_file_prefix = request["Profile"], str(FOLDER / "profile")
        options.optimized_model_filepath = request["SaveAs"]
        if Path(request["DataFolder"]) == FOLDER:
            (FOLDER / "model.onnx").write_bytes(model)
            model = str(FOLDER / "model.onnx")
        else:
            options.add_session_config_entry("session.model_external_initializers_file_folder_path", request["DataFolder"])
        ort.set_seed(request["Seed"])
        providers = list(dict.fromkeys([request["Provider"], CPU]))
        self.session = ort.InferenceSession(model, options, providers, enable_fallback=0, read_config_from_model=0)
        self.session.disable_fallback()
        reply({"Providers": self.session.get_providers()})

    def compute(self, feeds: dict[Any, Any], types: dict[Any, str]) -> tuple[dict[Any, object], float]:
        """Return the outputs and the time. No single onnxruntime call supports every type, so a rare model runs twice."""
        results: dict[Any, object] = {}
        seconds = 0.0
        tensors = [name for name, declared in types.items() if declared.startswith("tensor") and element_type(declared) != STRING]
        numeric = all(isinstance(v, ort.OrtValue) or isinstance(v, np.ndarray) and v.dtype != object for v in feeds.values())
        if numeric and not all(fits_numpy(types[name]) for name in tensors):
            wrapped = {k: v if isinstance(v, ort.OrtValue) else ort.OrtValue.ortvalue_from_numpy(v) for k, v in feeds.items()}
            start = time.perf_counter()
            values = self.session.run_with_ort_values(tensors, wrapped)
            seconds, results = time.perf_counter() - start, dict(zip(tensors, values))
        rest = [name for name, declared in types.items() if name not in results and fits_numpy(declared)]
        if types and not rest and not results:
            raise TypeError(f"its Python API cannot return {', '.join(sorted(set(types.values())))} from this model")
        if rest or not types:
            start = time.perf_counter()
            values = self.session.run(rest, feeds)
            seconds = time.perf_counter() - start
            results.update(zip(rest, values))
        return results, seconds

    def prepare(self, request: dict[str, Any]) -> tuple[dict[Any, object], dict[Any, str]]:
        """Return the inputs, and the type of each output in the model's order."""
        body = io.BytesIO(request.pop("Body"))
        feeds = {decode_name(given["Name"]): read_value(given, body) for given in request["Inputs"]}
        names = [decode_name(name) for name in request["Outputs"]]
        return feeds, {name: port.type for name, port in zip(names, self.session.get_outputs())}

    def run(self, request: dict[str, Any]) -> None:
        feeds, types = self.prepare(request)
        results, seconds = self.compute(feeds, types)
        reply({"Seconds": seconds})
        for name, declared in types.items():
            blobs: list[Any] = []
            header = encode(results.pop(name), declared, blobs) if name in results else {"Kind": "skipped", "Type": declared}
            reply(header, blobs)

    def profile(self, request: dict[str, Any]) -> None:
        """Reply with each kernel's median time over a few runs. Later runs of the session are not profiled."""
        feeds, types = self.prepare(request)
        deadline = time.perf_counter() + request["Seconds"]
        for _ in range(10):
            self.compute(feeds, types)
            if time.perf_counter() > deadline:
                break
        path = Path(self.session.end_profiling())
        runs = split_runs(json.loads(path.read_text(errors="replace"), strict=False))
        path.unlink()
        kernels: dict[str, dict[str, Any]] = {}
        for events in runs[1:] or runs:  # the first one warms up
            for event in events:
                name, op, provider = event["name"][: -len("_kernel_time")], event["args"]["op_name"], event["args"]["provider"]
                kernel = kernels.setdefault(name, {"Name": name, "Op": op, "Provider": provider, "Times": []})
                kernel["Times"].append(event["dur"] / 1e6)
        for kernel in kernels.values():
            kernel["Seconds"] = statistics.median(kernel.pop("Times"))
        reply({"Kernels": list(kernels.values()), "IsTruncated": not runs})


def split_runs(events: list[dict[str, Any]]) -> list[list[dict[str, Any]]]:
    """Return the events of the main graph's kernels in each whole run. An event comes after those inside it."""
    runs: list[list[dict[str, Any]]] = [[]]
    for event in events:
        if event["name"] == "model_run":
            runs.append([])
        elif event["name"].endswith("_kernel_time"):
            while runs[-1] and runs[-1][-1]["ts"] >= event["ts"] and runs[-1][-1]["dur"] < event["dur"]:
                runs[-1].pop()
            runs[-1].append(event)
    return runs[:-1]


def serve() -> None:
    reply({"Version": ort.__version__, "Providers": ort.get_available_providers(), "KnownProviders": ort.get_all_providers()})
    runtime = Runtime()
    actions = {"load": runtime.load, "run": runtime.run, "profile": runtime.profile}
    for line in requests:
        request = json.loads(line)
        request["Body"] = requests.read(request["Size"])
        try:
            actions[request["Do"]](request)
        except UnicodeDecodeError as error:
            reply({"Error": "its Python API needs UTF-8, and was given: " + error.object.decode(errors="backslashreplace")})
        except Exception as error:
            reply({"Error": str(error) or type(error).__name__})


try:
    serve()
finally:
    shutil.rmtree(FOLDER, ignore_errors=True)
