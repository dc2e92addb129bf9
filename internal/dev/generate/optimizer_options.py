"""Record 25 steps in PyTorch for each option and scheduler of format 2: python optimizer_options.py FILE"""

import json
import sys
from pathlib import Path
from typing import Any

import torch

STEPS = 25
Options = dict[str, Any]

OPTIMIZERS: list[tuple[str, Options]] = [
    ("Adam", {"lr": 0.05, "betas": [0.9, 0.8], "amsgrad": True}),
    ("AdamW", {"lr": 0.05, "betas": [0.8, 0.7], "amsgrad": True, "maximize": True, "max_grad_norm": 2}),
    ("Adam", {"lr": 0.05, "weight_decay": 0.1, "maximize": True}),
    ("SGD", {"lr": 0.1, "momentum": 0.9, "nesterov": True, "weight_decay": 0.1, "maximize": True}),
    ("SGD", {"lr": 0.1, "weight_decay": 0.1, "max_grad_norm": 1}),
    ("RMSprop", {"lr": 0.01, "momentum": 0.5, "centered": True, "weight_decay": 0.1, "maximize": True, "max_grad_norm": 2}),
    ("Adagrad", {"lr": 0.1, "weight_decay": 0.1, "maximize": True, "max_grad_norm": 2}),
]

SCHEDULERS: list[tuple[str, Options]] = [
    ("CosineAnnealingWarmRestarts", {"T_0": 7}),
    ("CosineAnnealingWarmRestarts", {"T_0": 3, "T_mult": 2, "eta_min": 0.01}),
    ("CosineAnnealingWarmRestarts", {"T_0": 1, "T_mult": 3}),
    ("OneCycleLR", {"total_steps": STEPS}),
    ("OneCycleLR", {"total_steps": STEPS, "max_lr": 0.3, "pct_start": 0.2, "anneal_strategy": "linear", "div_factor": 5}),
    ("OneCycleLR", {"total_steps": STEPS, "three_phase": True, "final_div_factor": 10}),
    ("OneCycleLR", {"total_steps": STEPS, "pct_start": 0.02}),
]


def record(kind: str, options: Options, scheduler: str = "", schedule: Options | None = None) -> Options:
    """The gradients shrink, so that amsgrad has a maximum to keep and only the first steps are clipped."""
    weight = torch.nn.Parameter(torch.randint(-16, 17, (8,)) / 8)
    gradients = [torch.randint(-32, 33, (8,)) / 2 ** (3 + step // 5) for step in range(STEPS)]
    run: Options = {
        "name": f"{kind} {options} {scheduler} {schedule or ''}".strip(),
        "optimizer": kind,
        "hyperparameters": options,
        "initial": weight.tolist(),
        "gradients": [gradient.tolist() for gradient in gradients],
        "lr": [],
        "params": [],
    }
    optimizer = getattr(torch.optim, kind)([weight], **{k: v for k, v in options.items() if k != "max_grad_norm"})
    if schedule:
        run |= {"scheduler": scheduler, "scheduler_parameters": schedule}
        implied = {"max_lr": options["lr"], "cycle_momentum": False} if scheduler == "OneCycleLR" else {}
        rates = getattr(torch.optim.lr_scheduler, scheduler)(optimizer, **implied | schedule)
    for gradient in gradients:
        weight.grad = gradient.clone()
        if "max_grad_norm" in options:
            torch.nn.utils.clip_grad_norm_([weight], options["max_grad_norm"])
        run["lr"].append(optimizer.param_groups[0]["lr"])
        optimizer.step()
        run["params"].append([float(f"{value:.9g}") for value in weight.tolist()])
        if schedule:
            rates.step()
    return run


if __name__ == "__main__":
    torch.manual_seed(0)
    runs = [record(*optimizer) for optimizer in OPTIMIZERS] + [record("SGD", {"lr": 0.1}, *s) for s in SCHEDULERS]
    lines = ",\n".join(json.dumps(run, separators=(",", ":")) for run in runs)
    Path(sys.argv[1]).write_text(f'{{"torch":"{torch.__version__}","cases":[\n{lines}\n]}}\n')
