"""Judge a transformed model against its original: by onnx's full check, and by onnxruntime without its optimizer."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import onnx
from conformance import DATA, Verdict
from corpus import Attempt, candidate_inputs, declared_inputs
from engine import RefusedError, Value, difference, read_value, run_reference
from runtime import Job, serve

OTHER_SIZES = [Attempt(3, 5, range(1, 4)), Attempt(3, 64, range(1, 4)), Attempt(1, 64, range(1, 2))]


def check(path: Path) -> str:
    try:
        onnx.checker.check_model(str(path), full_check=True)
    except Exception as error:  # onnx's errors have no common class
        return str(error) or type(error).__name__
    return ""


def runs(path: Path) -> Iterator[tuple[dict[str, Value], list[Value]]]:
    """Yield inputs with onnxruntime's outputs: the model's own or seeded ones, and then others of another size."""
    inputs = declared_inputs(onnx.load(path, load_external_data=False).graph)
    first = candidate_inputs(path, inputs, 0)
    if (data := path.parent / "test_data_set_0").exists():
        first = iter([{name: read_value(data / f"input_{i}.pb", declared) for i, (name, declared) in enumerate(inputs.items())}])
    rng = np.random.default_rng(1)
    second: Iterator[dict[str, Value]] = (
        {name: attempt.value(rng, name, declared) for name, declared in inputs.items()} for attempt in OTHER_SIZES
    )
    if path.with_suffix(".2.npz").exists():
        second = iter([dict(np.load(path.with_suffix(".2.npz")))])
    elif not any(not d.HasField("dim_value") for declared in inputs.values() for d in declared.tensor_type.shape.dim):
        second = iter([])
    for candidates in (first, second):
        for feeds in candidates:
            try:
                outputs = run_reference(str(path), feeds)
            except RefusedError:
                continue
            yield feeds, outputs
            break


def is_random(path: Path) -> bool:
    model = onnx.load(path, load_external_data=False)
    return any(word in model.SerializeToString() for word in (b"Random", b"Bernoulli", b"Multinomial")) or "dropout" in str(path)


def splits_at_tie(before: Path, after: Path, feeds: dict[str, Value]) -> bool:
    """Tell whether the models first part where the last bits of a float move a quantized value by one step."""
    quantizers = [n for n in onnx.load(before, load_external_data=False).graph.node if n.op_type == "DynamicQuantizeLinear"]
    names = [name for n in quantizers for name in (n.input[0], n.output[0])]
    if not names:
        return False
    values = []
    for path in (before, after):
        model = onnx.load(path)
        del model.graph.output[:]
        model.graph.output.extend(onnx.ValueInfoProto(name=name) for name in names)
        with tempfile.NamedTemporaryFile(suffix=".onnx") as exposed:
            onnx.save(model, exposed.name)
            values.append([np.asarray(v, np.float64) for v in run_reference(exposed.name, feeds)])
    want, got = values
    for i in range(0, len(names), 2):
        if steps := np.abs(got[i + 1] - want[i + 1]).max():
            return bool(steps == 1 and np.abs(got[i] - want[i]).max() <= 1e-6 * np.abs(want[i]).max())
    return False


def answer(job: Job) -> Verdict:
    before, after = Path(job["Before"]), Path(job["After"])
    if (problem := check(after)) and not check(before):
        return {"Outcome": "invalid", "Detail": problem}
    count = 0
    for feeds, expected in runs(before):
        try:
            outputs = run_reference(str(after), feeds)
        except RefusedError as error:
            return {"Outcome": "refused", "Detail": str(error)}
        for i, (got, want) in enumerate(zip(outputs, expected, strict=True)):
            share = max(job["Tolerance"], 2e-3) if getattr(want, "dtype", None) == np.float16 else job["Tolerance"]
            if (problem := difference(got, want, of_largest=share)) and not is_random(before):
                if count and splits_at_tie(before, after, feeds):
                    return {"Outcome": "tied", "Detail": f"output {i}, inputs {count}: {problem}"}
                return {"Outcome": "differs", "Detail": f"output {i}, inputs {count}: {problem}"}
        count += 1
    return {"Outcome": "passed" if count else "skipped", "Detail": f"{count} sets of inputs"}


def conformance_models(_: Job) -> list[str]:
    return [str(path) for path in sorted(DATA.glob("*/*/model.onnx"))]


if __name__ == "__main__":
    serve(lambda job: answer(job) if "After" in job else conformance_models(job))
