import numpy as np
import onnx
from torch import nn

from marqab.training.saving.encoder_graph import export_module


class Reader(nn.Module):
    def __init__(self):
        super().__init__()
        self.mix = nn.Linear(1, 16)

    def forward(self, ids, mask):
        return self.mix((ids * mask).float()[..., None]).sum(1)


def test_int8_weights_cannot_overflow_a_processor_without_vnni(tmp_path):
    """Such a processor adds two products of a byte and a weight in 16 bits."""
    export_module(Reader(), tmp_path / "model.onnx", int8=True)
    stored = map(onnx.numpy_helper.to_array, onnx.load(tmp_path / "model.onnx").graph.initializer)
    largest = max(np.abs(each.astype(int)).max() for each in stored if each.dtype == np.int8)
    assert 0 < 2 * 255 * largest < 2**15
