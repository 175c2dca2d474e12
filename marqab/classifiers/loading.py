"""Chooses the device, and loads what runs a model on it. Heavy libraries load only if needed."""

import ctypes
import sys

from marqab.classifiers.backend import Backend
from marqab.classifiers.card import BUNDLED, ModelCard, load_card
from marqab.classifiers.linear import WithLinear
from marqab.errors import MarqabError, has_extra, require_extra


def choose_device(wanted: str | None = None) -> str:
    if wanted is None:
        from marqab.settings import load_settings

        wanted = load_settings().device
    if wanted not in ("auto", "cpu", "cuda"):
        raise MarqabError("The device must be auto, cpu or cuda, not {name!r}.", name=wanted)
    if wanted == "cuda":
        require_extra("gpu")
    if wanted != "cpu" and _has_cuda():
        return "cuda"
    if wanted == "cuda":
        raise MarqabError("The device is set to cuda, but torch finds no CUDA GPU.")
    return "cpu"


def _has_cuda() -> bool:
    # Importing torch takes seconds, so look for the driver first.
    try:
        ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
    except OSError:
        return False
    if not has_extra("gpu"):
        return False
    import torch

    return bool(torch.cuda.is_available())


def load_backend(card: ModelCard, device: str) -> Backend:
    try:
        return _backend(card, device)
    except MarqabError:
        raise
    # Each library has errors of its own for a missing or damaged file.
    except Exception as error:
        reason = str(error).strip().partition("\n")[0]
        raise MarqabError(
            "The model in {folder} cannot be loaded: {reason}", folder=card.folder, reason=reason
        ) from error


def _backend(card: ModelCard, device: str) -> Backend:
    if card.kind == "foreign":
        from marqab.classifiers.foreign_backend import ForeignBackend

        return ForeignBackend(card, _backend(load_card(BUNDLED), device), _encoder(card, device))
    network = (_encoder if card.kind == "encoder" else _network)(card, device)
    return WithLinear(card, network) if card.linear else network


def _network(card: ModelCard, device: str) -> Backend:
    if device == "cuda":
        from marqab.classifiers.gpu import TorchBackend

        return TorchBackend(card, device)
    from marqab.classifiers.cpu import OnnxBackend

    return OnnxBackend(card)


def _encoder(card: ModelCard, device: str) -> Backend:
    require_extra("models")
    from marqab.classifiers.encoder_cpu import OnnxEncoder, has_graph

    has_weights = any(card.folder.glob("*.safetensors"))
    if has_graph(card.folder) and not (device == "cuda" and has_weights):
        return OnnxEncoder(card)
    require_extra("gpu")
    from marqab.classifiers.encoder_torch import TorchEncoder

    return TorchEncoder(card, device)
