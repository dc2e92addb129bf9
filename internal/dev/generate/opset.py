"""Write model/opset/operators.txt from the installed onnx and onnxruntime packages.

A line holds a domain, an operator and the JSON of its versions, oldest first.
"""

import json
import re
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import Any, TypeAlias

import onnx
from onnx import AttributeProto, TensorProto, helper
from onnxruntime.capi import onnxruntime_pybind11_state as runtime

ROOT = Path(__file__).resolve().parents[3]
RUNTIME_DOMAINS = {"", "com.microsoft", "com.microsoft.nchwc"}
UNBOUNDED = 2**31 - 1

Schema = Any  # the two packages have unrelated classes with like members
Kernel = dict[str, frozenset[str]]

# An object of onnx or of onnxruntime, whose bindings differ and have no common type.
Binding: TypeAlias = Any


def type_name(text: str) -> str:
    """Spell a type with numbered elements: seq(tensor(float)) is seq(1)."""

    def number(match: re.Match[str]) -> str:
        return str(TensorProto.DataType.Value(match.group(1).upper()))

    bare = re.sub(r"\btensor\((\w+)\)", r"\1", text.replace(" ", ""))
    return re.sub(r"\b([a-z]\w*)\b(?!\()", number, bare)


def type_set(types: Iterable[str]) -> str:
    return " ".join(sorted({type_name(text) for text in types}, key=lambda name: (len(name), name)))


def without_zeros(record: dict[str, object]) -> dict[str, object]:
    return {key: value for key, value in record.items() if value}


def parameter(formal: Binding) -> dict[str, object]:
    from_onnx = hasattr(formal, "type_str")
    return without_zeros(
        {
            "Name": formal.name,
            "TypeName": formal.type_str if from_onnx else formal.typeStr,
            "Types": type_set(formal.types),
            "Optional": formal.option.name == "Optional",
            "Variadic": formal.option.name == "Variadic",
            "Mixed": not (formal.is_homogeneous if from_onnx else formal.isHomogeneous),
        }
    )


def attribute(spec: Binding) -> dict[str, object]:
    default = AttributeProto.FromString(spec._default_value)
    values = helper.get_attribute_value(default) if default.type else []
    values = values if isinstance(values, list) else [values]
    return without_zeros(
        {
            "Name": spec.name,
            "Kind": int(spec.type),
            "Required": spec.required,
            "HasDefault": bool(default.type),
            "Ints": [value for value in values if isinstance(value, int)],
            "Floats": [float(f"{value:.9g}") for value in values if isinstance(value, float)],
            "Texts": [value.decode() for value in values if isinstance(value, bytes)],
        }
    )


def kernels_of(schema: Schema, definitions: list[Any]) -> list[dict[str, str]]:
    """Return the type constraints of the kernels that onnxruntime matches to this version."""
    merged: list[Kernel] = []
    for definition in definitions:
        first, last = definition.version_range
        if first == schema.since_version or first < schema.since_version <= last < UNBOUNDED:
            merge(merged, {name: frozenset(types) for name, types in definition.type_constraints.items()})
    kernels = [{name: type_set(types) for name, types in sorted(kernel.items())} for kernel in merged]
    return sorted(kernels, key=str)


def merge(kernels: list[Kernel], new: Kernel) -> None:
    for kernel in kernels:
        if kernel.keys() == new.keys() and sum(kernel[name] != new[name] for name in new) <= 1:
            kernel.update({name: kernel[name] | new[name] for name in new})
            return
    kernels.append(new)


def body_since(schema: Schema) -> int:
    """Return the first opset at which the operator can be expanded into others, or 0."""
    return int(min(getattr(schema, "all_function_opset_versions", []), default=0))


def key(schema: Schema) -> tuple[str, str, int]:
    return schema.domain, schema.name, schema.since_version


def main() -> None:
    standard = {key(schema): schema for schema in onnx.defs.get_all_schemas_with_history()}
    in_runtime = {key(schema): schema for schema in runtime.get_all_operator_schema()}
    definitions = defaultdict(list)
    for definition in sorted(runtime.get_all_opkernel_def(), key=lambda d: str(sorted(d.type_constraints.items()))):
        if definition.provider == "CPUExecutionProvider":
            definitions[definition.domain, definition.op_name].append(definition)

    operators = defaultdict(list)
    extras = {k: schema for k, schema in in_runtime.items() if schema.domain in RUNTIME_DOMAINS}
    for k, schema in sorted((extras | standard).items()):
        version = {
            "Since": schema.since_version,
            "Deprecated": schema.deprecated,
            "RuntimeOnly": k not in standard,
            "Inputs": [parameter(formal) for formal in schema.inputs],
            "Outputs": [parameter(formal) for formal in schema.outputs],
            "InputCount": [schema.min_input, schema.max_input],
            "OutputCount": [schema.min_output, schema.max_output],
            "Attributes": [attribute(spec) for _, spec in sorted(schema.attributes.items())],
            "Kernels": k in in_runtime and kernels_of(schema, definitions[schema.domain, schema.name]),
            "BodySince": k in in_runtime and body_since(schema),
        }
        operators[schema.domain or "ai.onnx", schema.name].append(without_zeros(version))

    lines = [f"{domain} {op} {json.dumps(v, separators=(',', ':'))}\n" for (domain, op), v in operators.items()]
    (ROOT / "model/opset/operators.txt").write_text("".join(lines))


if __name__ == "__main__":
    main()
