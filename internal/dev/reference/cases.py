"""Seeded random one-node models with onnxruntime's outputs, for the tests of the kernels in model/eval.

A file cases_FAMILY.py holds generators: functions under @generator that draw a Case. This script writes
a family's cases to a .tar.gz archive, one folder each in ONNX's test-data layout. A case that onnxruntime
refuses is drawn again.

    go test ./model/eval -run Onnxruntime/FAMILY    compares many new cases; ONNXTUI_CASES says how many of each
    python internal/dev/reference/cases.py FAMILY   records one of each form in testdata/kernels, to test without Python
"""

import gzip
import importlib
import io
import sys
import tarfile
import zlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeAlias, TypeVar

import numpy as np
import onnx
from engine import RefusedError, Value, run_reference, serialize
from numpy.typing import DTypeLike, NDArray
from onnx import helper, numpy_helper
from runtime import Job, serve

RECORDED = Path(__file__).resolve().parents[3] / "testdata" / "kernels"
RECORDED_FROM = 200  # so many of a generator's cases are searched for new forms
RECORDED_AT_LEAST = 3
LATEST = 23

Rng: TypeAlias = np.random.Generator
Array: TypeAlias = NDArray[Any]
T = TypeVar("T")


@dataclass
class Case:
    op: str
    inputs: Sequence[Value]  # None omits a slot
    attributes: dict[str, Any] = field(default_factory=dict)  # None omits an attribute
    opset: int = LATEST  # of the node's domain
    domain: str = ""
    outputs: int = 1
    tolerance: float = 1e-5  # for floats, as a share of the largest; integers must be equal
    expected: Sequence[Value] | None = None  # from a formula, where onnxruntime has no kernel


def generator(draw: Callable[[Rng], Case]) -> Callable[[Rng], Case]:
    draw.__dict__["is_generator"] = True
    return draw


def pick(rng: Rng, *options: T) -> T:
    return options[int(rng.integers(len(options)))]


def between(rng: Rng, least: int, most: int, count: int) -> list[int]:
    return [int(n) for n in rng.integers(least, most + 1, count)]


def sizes(rng: Rng, rank: int, most: int = 5) -> list[int]:
    """Return a shape, which now and then is empty."""
    shape = between(rng, 1, most, rank)
    if rank and rng.random() < 0.1:
        shape[int(rng.integers(rank))] = 0
    return shape


def sample(rng: Rng, shape: Sequence[int], dtype: DTypeLike = np.float32) -> Array:
    """Return normal floats, any bytes, or small integers."""
    kind = np.dtype(dtype)
    if kind.kind == "f":
        return np.asarray(rng.standard_normal(shape), kind)
    if kind.kind == "b":
        return np.asarray(rng.random(shape) < 0.5)
    low, high = (-128, 256) if kind.itemsize == 1 else (-9, 10)
    return np.asarray(rng.integers(low if kind.kind == "i" else 0, high, shape)).astype(kind)


def patterned(rng: Rng, shape: Sequence[int]) -> Array:
    """Return a large tensor that compresses well. Its period is a prime, so that no tile of a kernel is a multiple of it."""
    return np.resize(rng.integers(-4, 5, 37).astype(np.float32) / 4, shape)


def type_of(value: Value) -> onnx.TypeProto:
    if isinstance(value, list):
        return helper.make_sequence_type_proto(helper.make_tensor_type_proto(type_of(value[0]).tensor_type.elem_type, None))
    if isinstance(value, dict):
        key, item = next(iter(value.items()))
        key_type = onnx.TensorProto.STRING if isinstance(key, str) else onnx.TensorProto.INT64
        return helper.make_map_type_proto(key_type, type_of(np.asarray(item)))
    return helper.make_tensor_type_proto(helper.np_dtype_to_tensor_dtype(value.dtype), value.shape)


def build(case: Case, with_weights: bool) -> tuple[onnx.ModelProto, dict[str, Value]]:
    """Return the model and what to feed it. Its later inputs may be weights, which runtimes and inference treat differently."""
    names = ["" if value is None else f"in{i}" for i, value in enumerate(case.inputs)]
    given = {name: value for name, value in zip(names, case.inputs, strict=True) if name}
    weights = {name: value for name, value in list(given.items())[1:] if with_weights and isinstance(value, np.ndarray)}
    feeds = {name: value for name, value in given.items() if name not in weights}
    outputs = [f"out{i}" for i in range(case.outputs)]
    attributes = {name: value for name, value in case.attributes.items() if value is not None}
    graph = helper.make_graph(
        [helper.make_node(case.op, names, outputs, domain=case.domain, **attributes)],
        case.op,
        [helper.make_value_info(name, type_of(value)) for name, value in feeds.items()],
        [helper.make_empty_tensor_value_info(name) for name in outputs],
        [numpy_helper.from_array(value, name) for name, value in weights.items()],
    )
    versions = {"": LATEST} | {case.domain: 1 if case.domain == "com.microsoft" else case.opset}
    model = helper.make_model(graph, ir_version=11, opset_imports=[helper.make_opsetid(*item) for item in versions.items()])
    helper.set_model_props(model, {"tolerance": repr(case.tolerance)})
    return model, feeds


def forms(case: Case) -> set[object]:
    """Return what may lead a kernel down another path."""
    found: set[object] = {("opset", case.opset), ("outputs", case.outputs)}
    for name, value in case.attributes.items():
        if isinstance(value, list):
            found.add((name, frozenset(min(item, 2) if isinstance(item, int) else 0 for item in value)))
        else:
            found.add((name, min(value, 2) if isinstance(value, int) else value if isinstance(value, str) else value is None))
    for slot, value in enumerate(case.inputs):
        if isinstance(value, np.ndarray):
            found |= {(slot, value.dtype.name), (slot, "rank", min(value.ndim, 1) if len(case.inputs) == 1 else value.ndim)}
            found.add((slot, "empty", value.size == 0))
        else:
            found.add((slot, type(value)))
    return {(case.domain, case.op, form) for form in found}


def draw_case(draw: Callable[[Rng], Case], number: int) -> tuple[Case, dict[str, bytes]]:
    """Return a generator's case with a number, and its files."""
    rng = np.random.default_rng([zlib.crc32(draw.__name__.encode()), number])
    for _ in range(50):
        try:
            case = draw(rng)
            model, feeds = build(case, with_weights=number % 2 == 0)
            outputs = case.expected or run_reference(model.SerializeToString(), feeds)
        except RefusedError as error:
            refusal = error
            continue
        for declared, value in zip(model.graph.output, outputs, strict=True):
            if not isinstance(value, np.ndarray):
                declared.type.CopyFrom(helper.make_sequence_type_proto(type_of(value[0]) if value else onnx.TypeProto()))
                if value and isinstance(value[0], dict):
                    declared.type.sequence_type.elem_type.map_type.value_type.tensor_type.elem_type = onnx.TensorProto.FLOAT
        files = {f"input_{i}.pb": serialize(value) for i, value in enumerate(feeds.values())}
        files |= {f"output_{i}.pb": serialize(value) for i, value in enumerate(outputs)}
        return case, {"model.onnx": model.SerializeToString()} | files
    raise RuntimeError(f"onnxruntime refuses every case of {draw.__name__}") from refusal


def files_of(draw: Callable[[Rng], Case], count: int, only_new_forms: bool) -> Iterator[tuple[str, bytes]]:
    seen: set[object] = set()
    for number in range(count):
        case, files = draw_case(draw, number)
        if not only_new_forms or number < RECORDED_AT_LEAST or forms(case) - seen:
            seen |= forms(case)
            yield from ((f"{draw.__name__}-{number}/{name}", content) for name, content in files.items())


def write(family: str, count: int, path: Path, only_new_forms: bool = False) -> None:
    members = vars(importlib.import_module(f"cases_{family}")).values()
    with gzip.GzipFile(path, "w", mtime=0) as compressed, tarfile.open(fileobj=compressed, mode="w") as archive:
        for draw in (member for member in members if getattr(member, "is_generator", False)):
            for name, content in files_of(draw, count, only_new_forms):
                header = tarfile.TarInfo(name)
                header.size = len(content)
                archive.addfile(header, io.BytesIO(content))


def answer(job: Job) -> None:
    write(job["Family"], job["Count"], Path(job["Path"]))


if __name__ == "__main__":
    if sys.argv[1].endswith(".json"):
        serve(answer)
    else:
        write(sys.argv[1], RECORDED_FROM, RECORDED / f"{sys.argv[1]}.tar.gz", only_new_forms=True)
