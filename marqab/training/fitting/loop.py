"""The one training loop: schedule, progress bar, and checkpoints to resume from."""

import time
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import numpy as np
import torch
from rich.console import Console
from rich.progress import track
from torch.optim import Optimizer

from marqab.classifiers.batches import by_token_budget
from marqab.classifiers.tokens import Integers

_CHECKPOINT_SECONDS = 60
_WARM_UP = 0.06

console = Console(stderr=True, markup=False, highlight=False)
# On a CPU, flash attention's backward pass in bfloat16 takes longer than all the rest.
torch.backends.cuda.enable_flash_sdp(torch.cuda.is_available())


def half_precision(device: Any) -> Any:
    """On a processor without bfloat16 instructions, it would be slower than full precision."""
    kind = torch.device(device).type
    native = kind == "cuda" or torch.cpu.get_capabilities().get("avx512_bf16", False)
    return torch.autocast(kind, torch.bfloat16, enabled=native)


def shuffled_batches(
    rows: Integers, lengths: Integers, budget: int, epochs: float, seed: int
) -> list[Integers]:
    """Batches of rows with similar lengths, in random order."""
    random, batches = np.random.default_rng(seed), []
    for epoch in range(int(np.ceil(epochs))):
        taken = random.permutation(rows)[: int(np.ceil(len(rows) * min(1, epochs - epoch)))]
        # The jitter mixes neighbouring lengths, and with them the corpora.
        order = taken[np.argsort(-lengths[taken] * random.uniform(0.9, 1.1, len(taken)))]
        ceiling = np.zeros_like(lengths)
        ceiling[order] = np.maximum.accumulate(lengths[order][::-1])[::-1]
        cut = list(by_token_budget(order, ceiling, budget))
        batches += [cut[index] for index in random.permutation(len(cut))]
    return batches


def optimise(
    title: str,
    model: torch.nn.Module,
    groups: Iterable[dict[str, Any]],
    batches: list[Integers],
    loss: Callable[[Integers], torch.Tensor],
    checkpoint: Path,
    sparse: dict[str, Any] | None = None,
) -> None:
    """Takes one step a batch, starting after the step that `checkpoint` holds, if it exists.

    `sparse` is a group of tables of which a batch changes only a few rows.
    """
    optimisers: list[Optimizer] = [torch.optim.AdamW(list(groups), betas=(0.9, 0.98), fused=True)]
    if sparse:
        optimisers.append(torch.optim.Adagrad([sparse], initial_accumulator_value=1e-4))
    rates = [group["lr"] for own in optimisers for group in own.param_groups]
    clipped = [weights for group in optimisers[0].param_groups for weights in group["params"]]
    first, began = _resume(model, optimisers, checkpoint), time.monotonic()
    # Resuming replaces the groups, so they are listed after it.
    scheduled = [group for own in optimisers for group in own.param_groups]
    saved, recent = began, list[torch.Tensor]()
    model.train()
    for step in track(range(first, len(batches)), title, console=console, transient=True):
        done = (step + 1) / (len(batches) + 1)
        for group, rate in zip(scheduled, rates, strict=True):
            group["lr"] = rate * min(done / _WARM_UP, (1 - done) / (1 - _WARM_UP))
        value = loss(batches[step])
        value.backward()
        torch.nn.utils.clip_grad_norm_(clipped, 1.0)
        for optimiser in optimisers:
            optimiser.step()
            optimiser.zero_grad()
        recent = [*recent[-49:], value.detach()]
        if time.monotonic() - saved > _CHECKPOINT_SECONDS:
            states = [optimiser.state_dict() for optimiser in optimisers]
            _save({"model": model.state_dict(), "optimisers": states, "step": step + 1}, checkpoint)
            saved = time.monotonic()
    model.eval()
    if recent:
        _save({"model": model.state_dict(), "step": len(batches)}, checkpoint)
        final, seconds = torch.stack(recent).mean().item(), time.monotonic() - began
        console.print(f"{title}: {len(batches):,} steps in {seconds:.0f} s, loss {final:.3f}")


def _resume(model: torch.nn.Module, optimisers: list[Optimizer], checkpoint: Path) -> int:
    if not checkpoint.exists():
        return 0
    state = torch.load(checkpoint, map_location="cpu", weights_only=True)
    model.load_state_dict(state["model"])
    for optimiser, saved in zip(optimisers, state.get("optimisers", ()), strict=False):
        optimiser.load_state_dict(saved)
    console.print(f"Resuming {checkpoint.stem} after step {state['step']:,}.")
    return int(state["step"])


def _save(state: dict[str, Any], checkpoint: Path) -> None:
    unfinished = checkpoint.with_suffix(".part")
    torch.save(state, unfinished)
    unfinished.replace(checkpoint)
