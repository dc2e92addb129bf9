"""Write a model in a text form as the reference does, and compare models with it."""

from collections.abc import Iterator
from pathlib import Path

import onnx
from google.protobuf.message import Message
from onnx import numpy_helper, serialization
from runtime import Job, serve


def messages(message: Message) -> Iterator[Message]:
    yield message
    for field, value in message.ListFields():
        if field.message_type:
            for child in [value] if isinstance(value, Message) else value:
                yield from messages(child)


def meaning(model: onnx.ModelProto) -> bytes:
    """Return the model without what no form promises: defaults that are written out, and the field that holds a tensor's data."""
    copy = onnx.ModelProto()
    copy.CopyFrom(model)
    for message in messages(copy):
        if isinstance(message, onnx.TensorProto) and not message.external_data and not message.HasField("raw_data"):
            same = numpy_helper.from_array(numpy_helper.to_array(message))
            for name in ("float_data", "int32_data", "int64_data", "double_data", "uint64_data"):
                message.ClearField(name)
            message.raw_data = same.raw_data
        for field, value in message.ListFields():
            if not field.containing_oneof and isinstance(value, str | bytes | int | float) and not value:
                message.ClearField(field.name)
    return bytes(copy.SerializeToString())


def read(path: str, form: str) -> bytes:
    return meaning(onnx.load(path, format=form, load_external_data=False))


def write_theirs(job: Job) -> bool:
    """Report whether the reference manages its own round trip."""
    try:
        model = onnx.load(job["Original"], load_external_data=False)
        Path(job["Theirs"]).write_bytes(serialization.registry.get(job["Form"]).serialize_proto(model))
        return read(job["Theirs"], job["Form"]) == meaning(model)
    except Exception:
        return False


def compare(job: Job) -> str:
    want = read(job["Original"], "protobuf")
    if read(job["ReadByUs"], "protobuf") != want:
        return "we read its text to another model"
    try:
        return "" if read(job["Ours"], job["Form"]) == want else "it reads our text to another model"
    except Exception as error:
        return f"it cannot read our text: {str(error)[:300]}"


if __name__ == "__main__":
    serve(lambda job: compare(job) if job["Ours"] else write_theirs(job))
