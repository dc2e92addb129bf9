"""Export networks of the sizes that one trains on a CPU into a folder: python trainees.py DIR

train_cnn      three convolutions with pooling, 64 images of 3x32x32
train_vit      4 blocks of width 192, 16 images in 64 patches
train_decoder  4 causal blocks of width 256 and 4,096 words, 8x64 tokens
train_resnet   ResNet-18, with BatchNorm folded and its blocks as local functions, 16 images of 3x64x64
train_lstm     2 layers of width 128, 32x32 tokens

Each NAME.onnx has one batch, with its targets, in NAME.npz. Needs pytorch-cpu and onnx.
"""

import sys
import warnings
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

Trainee = tuple[nn.Module, Tensor]


class Block(nn.Module):
    def __init__(self, width: int, causal: bool) -> None:
        super().__init__()
        self.causal, self.norm = causal, nn.LayerNorm(width)
        self.mix, self.out = nn.Linear(width, 3 * width), nn.Linear(width, width)
        self.feed = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, 4 * width), nn.GELU(), nn.Linear(4 * width, width))

    def forward(self, x: Tensor) -> Tensor:
        q, k, v = (part.reshape(x.shape[0], 64, 4, -1).transpose(1, 2) for part in self.mix(self.norm(x)).chunk(3, -1))
        x = x + self.out(functional.scaled_dot_product_attention(q, k, v, is_causal=self.causal).transpose(1, 2).flatten(2))
        return x + self.feed(x)


class Transformer(nn.Module):
    def __init__(self, embed: nn.Module, width: int, classes: int, causal: bool) -> None:
        super().__init__()
        self.embed, self.causal, self.places = embed, causal, nn.Parameter(0.02 * torch.randn(64, width))
        self.blocks = nn.Sequential(*(Block(width, causal) for _ in range(4)), nn.LayerNorm(width))
        self.head = nn.Linear(width, classes)

    def forward(self, x: Tensor) -> Tensor:
        if self.causal:
            return self.head(self.blocks(self.embed(x) + self.places))
        return self.head(self.blocks(self.embed(x).flatten(2).transpose(1, 2) + self.places).mean(1))


class Tagger(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.embed, self.lstm, self.head = nn.Embedding(256, 128), nn.LSTM(128, 128, 2, batch_first=True), nn.Linear(128, 256)

    def forward(self, ids: Tensor) -> Tensor:
        return self.head(self.lstm(self.embed(ids))[0])


class Residual(nn.Module):
    def __init__(self, width: int, out: int) -> None:
        super().__init__()
        stride = out // width
        self.body = nn.Sequential(nn.Conv2d(width, out, 3, stride, 1), nn.ReLU(), nn.Conv2d(out, out, 3, 1, 1))
        self.skip = nn.Identity() if stride == 1 else nn.Conv2d(width, out, 1, stride)

    def forward(self, x: Tensor) -> Tensor:
        return torch.relu(self.body(x) + self.skip(x))


def resnet() -> Trainee:
    widths = [64, 64, 64, 128, 128, 256, 256, 512, 512]
    stem = [nn.Conv2d(3, 64, 7, 2, 3), nn.ReLU(), nn.MaxPool2d(3, 2, 1)]
    head = [nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(512, 10)]
    return nn.Sequential(*stem, *map(Residual, widths, widths[1:]), *head), torch.randn(16, 3, 64, 64)


def cnn() -> Trainee:
    stages = [nn.Sequential(nn.Conv2d(a, b, 3, padding=1), nn.ReLU(), nn.MaxPool2d(2)) for a, b in [(3, 32), (32, 64), (64, 128)]]
    return nn.Sequential(*stages, nn.Flatten(), nn.Linear(2048, 10)), torch.randn(64, 3, 32, 32)


TRAINEES: dict[str, Callable[[], Trainee]] = {
    "cnn": cnn,
    "vit": lambda: (Transformer(nn.Conv2d(3, 192, 4, 4), 192, 10, False), torch.randn(16, 3, 32, 32)),
    "decoder": lambda: (Transformer(nn.Embedding(4096, 256), 256, 4096, True), torch.randint(4096, (8, 64))),
    "resnet": resnet,
    "lstm": lambda: (Tagger(), torch.randint(256, (32, 32))),
}

if __name__ == "__main__":
    warnings.simplefilter("ignore")
    folder = Path(sys.argv[1])
    folder.mkdir(parents=True, exist_ok=True)
    for name, make in TRAINEES.items():
        path = folder / f"train_{name}.onnx"
        if path.exists():
            continue
        torch.manual_seed(0)
        model, batch = make()
        with torch.no_grad():
            for weight in model.parameters():
                if weight.dim() == 1:  # the exporter would merge equal vectors
                    weight += 0.02 * torch.randn_like(weight)
            logits = model.eval()(batch)
        torch.onnx.export(
            model,
            (batch,),
            str(path),
            input_names=["input"],
            output_names=["logits"],
            dynamic_axes={"input": {0: "batch"}, "logits": {0: "batch"}},
            export_modules_as_functions={Residual} if name == "resnet" else False,
            opset_version=17,
            dynamo=False,
        )
        np.savez(path.with_suffix(".npz"), input=batch.numpy(), target=torch.randint(logits.shape[-1], logits.shape[:-1]).numpy())
