"""Answer with what the full check of the onnx package says against a model, which is empty if it passes."""

import onnx
from runtime import Job, serve


def answer(job: Job) -> object:
    try:
        onnx.checker.check_model(job["Path"], full_check=True)
    except (onnx.checker.ValidationError, onnx.shape_inference.InferenceError) as refusal:
        return str(refusal)
    return ""


if __name__ == "__main__":
    serve(answer)
