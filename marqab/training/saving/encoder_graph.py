"""A torch text classifier as an ONNX graph: `input_ids` and `attention_mask` in, `logits` out."""

import logging
import warnings
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import torch
from torch import Tensor, nn

OPSET = 17
_INPUTS = ["input_ids", "attention_mask"]


class Logits(nn.Module):
    """A Hugging Face sequence classifier that takes ids and a mask, and gives logits alone."""

    def __init__(self, model: Any) -> None:
        super().__init__()
        self.model = model

    def forward(self, ids: Tensor, mask: Tensor) -> Tensor:
        return self.model(input_ids=ids, attention_mask=mask).logits


def export_encoder(model: Any, path: Path, int8: bool) -> None:
    """Write a Hugging Face sequence classifier's graph. `int8` quantises its weights."""
    model.set_attn_implementation("eager")
    export_module(Logits(model), path, int8)


def export_module(module: nn.Module, path: Path, int8: bool = False) -> None:
    if not int8:
        _trace(module, path)
        return
    from onnxruntime.quantization import QuantType, quantize_dynamic

    with TemporaryDirectory(dir=path.parent) as scratch:
        whole = Path(scratch, path.name)
        _trace(module, whole)
        # It advises, through the root logger, a preparation step that these graphs do not need.
        logging.disable(logging.WARNING)
        try:
            # With all 8 bits, processors that have AVX2 but no VNNI overflow.
            quantize_dynamic(
                whole, path, weight_type=QuantType.QInt8, per_channel=True, reduce_range=True
            )
        finally:
            logging.disable(logging.NOTSET)


def _trace(module: nn.Module, path: Path) -> None:
    # The example is padded, or a model might trace a path that ignores the mask.
    ids, mask = torch.full((1, 7), 3), torch.tensor([[1] * 6 + [0]])
    axes = {name: {0: "texts", 1: "tokens"} for name in _INPUTS} | {"logits": {0: "texts"}}
    with warnings.catch_warnings(action="ignore"), torch.no_grad():
        torch.onnx.export(
            module.cpu().eval(),
            (ids, mask),
            str(path),
            input_names=_INPUTS,
            output_names=["logits"],
            dynamic_axes=axes,
            opset_version=OPSET,
            dynamo=False,
        )
