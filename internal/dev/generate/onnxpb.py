"""Write model/onnxpb/onnx.pb.go from the descriptor in the installed onnx package."""

import subprocess
from pathlib import Path

import onnx
from google.protobuf.compiler import plugin_pb2
from google.protobuf.descriptor_pb2 import DescriptorProto

ROOT = Path(__file__).resolve().parents[3]

# Go's protobuf registry is global, so a program could not link a second package called "onnx".
PACKAGE = "onnxtui.onnx"


def move_to_package(message: DescriptorProto) -> None:
    for field in message.field:
        if field.type_name:
            field.type_name = f".{PACKAGE}.{field.type_name.removeprefix('.onnx.')}"
    for nested in message.nested_type:
        move_to_package(nested)


def main() -> None:
    request = plugin_pb2.CodeGeneratorRequest()
    file = request.proto_file.add()
    onnx.ModelProto.DESCRIPTOR.file.CopyToProto(file)
    file.name = "onnxtui/onnx.proto"
    file.package = PACKAGE
    file.options.go_package = "onnxtui/model/onnxpb"
    for message in file.message_type:
        move_to_package(message)
    request.file_to_generate.append(file.name)

    plugin = subprocess.run(
        ["go", "run", "google.golang.org/protobuf/cmd/protoc-gen-go"],
        input=request.SerializeToString(),
        stdout=subprocess.PIPE,
        cwd=ROOT,
        check=True,
    )
    (generated,) = plugin_pb2.CodeGeneratorResponse.FromString(plugin.stdout).file
    (ROOT / "model/onnxpb/onnx.pb.go").write_text(generated.content)


if __name__ == "__main__":
    main()
