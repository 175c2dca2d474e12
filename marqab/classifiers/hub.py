"""Fetches a model from the Hugging Face hub."""

import os
from pathlib import Path

from marqab.errors import MarqabError, require_extra

_FILES = [
    "*.json",
    "*.txt",
    "*.model",
    "*.safetensors",
    "model.onnx",
    "second.onnx",
    "trained-on.bin",
]


def download(model: str) -> Path:
    try:
        require_extra("models")
    except MarqabError as error:
        raise MarqabError(
            "The model {model} is not a folder, so is taken for a hub id. {reason}",
            model=model,
            reason=error.message,
        ) from None
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    from huggingface_hub import snapshot_download

    try:
        folder = Path(snapshot_download(model, allow_patterns=_FILES))
        if not any(folder.glob("*.safetensors")):
            # Older encoders have only these; torch reads them as bare tensors, running no code.
            snapshot_download(model, allow_patterns=["pytorch_model.bin"])
    except Exception as error:
        reason = str(error).strip().partition("\n")[0]
        raise MarqabError(
            "The model {model} is not a folder, and the hub did not supply it ({reason}).",
            model=model,
            reason=reason,
        ) from None
    return folder
