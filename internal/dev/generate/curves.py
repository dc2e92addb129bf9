"""Export small models into a folder, and record 20 steps of training each in PyTorch: python curves.py DIR"""

import json
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

STEPS = 20


class Residual(nn.Module):
    def __init__(self, width: int, out: int, stride: int) -> None:
        super().__init__()
        self.body = nn.Sequential(
            nn.Conv2d(width, out, 3, stride, 1, bias=False),
            nn.BatchNorm2d(out),
            nn.ReLU(),
            nn.Conv2d(out, out, 3, 1, 1, bias=False, groups=2),
            nn.BatchNorm2d(out),
        )
        self.skip = nn.Identity() if stride == 1 else nn.Conv2d(width, out, 1, stride)

    def forward(self, x: Tensor) -> Tensor:
        return torch.relu(self.body(x) + self.skip(x))


class Decoder(nn.Module):
    """One causal block, whose embedding is also its head."""

    def __init__(self) -> None:
        super().__init__()
        self.tokens, self.places = nn.Embedding(20, 16), nn.Embedding(8, 16)
        self.norm, self.mix, self.out = nn.LayerNorm(16), nn.Linear(16, 48, bias=False), nn.Linear(16, 16)
        self.feed = nn.Sequential(nn.LayerNorm(16), nn.Linear(16, 32), nn.GELU(), nn.Linear(32, 16))

    def forward(self, ids: Tensor) -> Tensor:
        x = self.tokens(ids) + self.places(torch.arange(ids.shape[1]))
        q, k, v = (part.reshape(ids.shape[0], -1, 2, 8).transpose(1, 2) for part in self.mix(self.norm(x)).split(16, -1))
        x = x + self.out(functional.scaled_dot_product_attention(q, k, v, is_causal=True).transpose(1, 2).flatten(2))
        return functional.linear(x + self.feed(x), self.tokens.weight)


class Tagger(nn.Module):
    """A class for each token. A packed one has lengths that its tokens decide, and learns its initial state."""

    def __init__(self, layer: nn.Module, packed: bool = False) -> None:
        super().__init__()
        directions = 1 + layer.bidirectional
        self.tokens, self.layer, self.head = nn.Embedding(20, 6), layer, nn.Linear(directions * layer.hidden_size, 20)
        self.start = nn.Parameter(torch.randn(directions, 1, layer.hidden_size)) if packed else None

    def forward(self, ids: Tensor) -> Tensor:
        if self.start is None:
            return self.head(self.layer(self.tokens(ids))[0])
        lengths = (ids > 6).sum(1).clamp(min=1)
        packed = nn.utils.rnn.pack_padded_sequence(self.tokens(ids), lengths, batch_first=True, enforce_sorted=False)
        series, last = self.layer(packed, self.start.expand(-1, ids.shape[0], -1).contiguous())
        series = nn.utils.rnn.pad_packed_sequence(series, batch_first=True)[0]
        return self.head(series.sum(1) + last.transpose(0, 1).flatten(1))


class Scripted(nn.Module):
    """A Loop that collects its results in a sequence, around an If of which the two batches take different branches."""

    def __init__(self) -> None:
        super().__init__()
        self.cell, self.even, self.odd = nn.Linear(6, 6), nn.Linear(6, 6), nn.Linear(6, 6)

    def forward(self, x: Tensor) -> Tensor:
        states = []
        for _ in range(x.size(0)):
            x = torch.tanh(self.cell(x))
            x = self.even(x) if x.size(0) % 2 == 0 else x * self.odd(x)
            states.append(x)
        return torch.stack(states, 1).sum(1)


class Warp(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.features, self.flow, self.head = nn.Conv2d(3, 2, 3), nn.Conv2d(3, 2, 3, 2), nn.Linear(2 * 8 * 8, 5)

    def forward(self, x: Tensor) -> Tensor:
        grid = functional.interpolate(self.flow(x), size=(4, 4), mode="bilinear").permute(0, 2, 3, 1)
        warped = functional.grid_sample(self.features(x), grid, align_corners=False)
        return self.head(functional.interpolate(warped, scale_factor=2, mode="bicubic").flatten(1))


@dataclass
class Case:
    model: nn.Module
    batch: Callable[[int], tuple[Tensor, Tensor]]
    commands: list[str]
    optimizer: Callable[[list[nn.Parameter]], torch.optim.Optimizer]
    scheduler: Callable[[torch.optim.Optimizer], torch.optim.lr_scheduler.LRScheduler] | None = None
    max_grad_norm: float | None = None
    functions: set[type[nn.Module]] | bool = False


def images(size: int) -> tuple[Tensor, Tensor]:
    return torch.randn(size, 3, 12, 12), torch.randint(5, (size,))


def text(size: int) -> tuple[Tensor, Tensor]:
    target = torch.randint(20, (size, size + 2))
    target[0, :3] = -100
    return torch.randint(20, (size, size + 2)), target


def cases() -> dict[str, Case]:
    cnn = [nn.Conv2d(3, 4, 3, padding=1), nn.ReLU(), nn.MaxPool2d(2), nn.Conv2d(4, 6, 3), nn.Hardswish(), nn.AvgPool2d(2)]
    stem = [nn.Conv2d(3, 4, 5, 2, 2), nn.BatchNorm2d(4), nn.ReLU(), nn.MaxPool2d(3, 2, 1)]
    return {
        "mlp": Case(
            nn.Sequential(nn.Linear(6, 12), nn.Tanh(), nn.Linear(12, 8), nn.SiLU(), nn.Linear(8, 3)),
            lambda size: (torch.randn(size, 6), torch.randn(size, 3)),
            ["loss add mse", "optimizer add rmsprop lr=0.005"],
            lambda p: torch.optim.RMSprop(p, 0.005),
        ),
        "cnn": Case(
            nn.Sequential(*cnn, nn.Flatten(), nn.Linear(24, 5)),
            images,
            ["optimizer add sgd lr=0.05 momentum=0.9", "loss add cross-entropy"],
            lambda p: torch.optim.SGD(p, 0.05, 0.9),
        ),
        "resnet": Case(
            nn.Sequential(*stem, Residual(4, 4, 1), Residual(4, 8, 2), nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(8, 5)),
            images,
            ["loss add cross-entropy", "optimizer add adam lr=0.01"],
            lambda p: torch.optim.Adam(p, 0.01),
        ),
        "transformer": Case(
            Decoder(), text, ["optimizer add adamw lr=0.01", "loss add cross-entropy"], lambda p: torch.optim.AdamW(p, 0.01)
        ),
    }


def structured_cases() -> dict[str, Case]:
    """Models whose gradients pass through recurrence, functions, control flow and sampling."""
    schedulers, classes = torch.optim.lr_scheduler, "loss add cross-entropy"
    blocks = [nn.Conv2d(3, 4, 3), Residual(4, 4, 1), Residual(4, 8, 2), nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(8, 5)]
    return {
        "lstm": Case(
            Tagger(nn.LSTM(6, 5, 2, batch_first=True, bidirectional=True)),
            text,
            [classes, "optimizer add adam lr=0.03 beta2=0.8 amsgrad=true max_grad_norm=0.2"],
            lambda p: torch.optim.Adam(p, 0.03, (0.9, 0.8), amsgrad=True),
            max_grad_norm=0.2,
        ),
        "gru": Case(
            Tagger(nn.GRU(6, 5, batch_first=True, bidirectional=True), packed=True),
            lambda size: (text(size)[0], torch.randint(20, (size,))),
            [classes, "optimizer add sgd lr=0.3", f"scheduler add one-cycle total_steps={STEPS}"],
            lambda p: torch.optim.SGD(p, 0.3),
            lambda o: schedulers.OneCycleLR(o, 0.3, STEPS, cycle_momentum=False),
        ),
        "rnn": Case(
            Tagger(nn.RNN(6, 5, 2, "relu", batch_first=True)),
            text,
            [classes, "optimizer add sgd lr=1 max_grad_norm=0.5", "scheduler add cosine-restarts t_0=3 t_mult=2"],
            lambda p: torch.optim.SGD(p, 1),
            lambda o: schedulers.CosineAnnealingWarmRestarts(o, 3, 2),
            max_grad_norm=0.5,
        ),
        "functions": Case(
            nn.Sequential(*blocks),
            images,
            [classes, "optimizer add sgd lr=0.2"],
            lambda p: torch.optim.SGD(p, 0.2),
            functions={Residual, nn.Conv2d},
        ),
        "scripted": Case(
            torch.jit.script(Scripted()),
            lambda size: (torch.randn(size, 6), torch.randn(size, 6)),
            ["loss add mse", "optimizer add sgd lr=0.05"],
            lambda p: torch.optim.SGD(p, 0.05),
        ),
        "warp": Case(Warp(), images, [classes, "optimizer add sgd lr=0.02"], lambda p: torch.optim.SGD(p, 0.02)),
    }


def record(case: Case, stem: Path) -> object:
    """Train on two batches of different sizes in turn. BatchNorm keeps its statistics, as in an exported model."""
    model, batches = case.model.eval(), [case.batch(4), case.batch(3)]
    for tensor in model.state_dict().values():
        if tensor.is_floating_point():
            tensor += 0.05 * torch.rand_like(tensor)  # the exporter ties tensors that are equal
    axes = {0: "batch"} if batches[0][0].is_floating_point() else {0: "batch", 1: "sequence"}
    torch.onnx.export(
        model,
        batches[0][:1],
        stem.with_suffix(".onnx"),
        input_names=["input"],
        output_names=["output"],
        dynamic_axes={"input": axes, "output": dict(list(axes.items())[: batches[0][1].dim()])},
        opset_version=17,
        do_constant_folding=False,
        export_modules_as_functions=case.functions,
        dynamo=False,
    )
    np.savez(
        stem,
        **{f"{name}{i}": part.numpy() for i, b in enumerate(batches) for name, part in zip(["input", "target"], b, strict=True)},
    )
    optimizer, losses = case.optimizer(list(model.parameters())), []
    scheduler = case.scheduler and case.scheduler(optimizer)
    for step in range(STEPS):
        x, target = batches[step % 2]
        y = model(x)
        loss = (
            functional.mse_loss(y, target)
            if target.is_floating_point()
            else functional.cross_entropy(y.flatten(0, -2), target.flatten())
        )
        optimizer.zero_grad()
        loss.backward()
        if case.max_grad_norm:
            nn.utils.clip_grad_norm_(model.parameters(), case.max_grad_norm)
        optimizer.step()
        if scheduler:
            scheduler.step()
        losses.append(loss.item())
    return {"commands": case.commands, "losses": losses}


if __name__ == "__main__":
    torch.manual_seed(0)
    folder = Path(sys.argv[1])
    curves = {name: record(case, folder / name) for group in (cases, structured_cases) for name, case in group().items()}
    (folder / "curves.json").write_text(json.dumps({"torch": torch.__version__, "curves": curves}, indent=1) + "\n")
