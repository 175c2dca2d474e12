"""Saves a network's layers in int8, as an ONNX graph, and its second reader as another.

A graph is written node by node because the exporters' quantisers take their scales from the
batch, which would make a text's label depend on its neighbours.

Texts of any lengths run as one row of tokens, so that a small batch is one call and wastes nothing.
Only attention sees them padded: `padded` says which token goes where, and `packed` is the way back.
"""

from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper
from torch import nn

from marqab.classifiers.cpu import GRAPH_FILE, SECOND_GRAPH_FILE
from marqab.classifiers.layers import (
    CLIP,
    REACHES,
    BertLayer,
    Clipped,
    Convolution,
    Layer,
    SecondReader,
)
from marqab.classifiers.network import Network
from marqab.classifiers.tokens import MAX_TOKENS

# With 8-bit weights, processors that have AVX2 but no VNNI overflow and give other scores.
_WEIGHT_STEPS = 63
_TO_THE_END = 2**31
_CONTRIBUTED = ("MatMulIntegerToFloat", "MultiHeadAttention", "Gelu")


def save_graphs(network: Network, folder: Path) -> None:
    onnx.save(_Graph(network).first(), folder / GRAPH_FILE)
    if network.second:
        onnx.save(_Graph(network).second(network.second), folder / SECOND_GRAPH_FILE)


class _Graph:
    def __init__(self, network: Network) -> None:
        self._network, self._width = network, network.widen.out_features
        self._names = {module: name for name, module in network.named_modules()}
        self._nodes: list[onnx.NodeProto] = []
        self._tensors: dict[str, onnx.TensorProto] = {}
        self._quantised: dict[str, str] = {}

    def first(self) -> onnx.ModelProto:
        network, x = self._network, self._start(self._network)
        for layer in network.layers:
            x = self._layer(x, layer, last=layer is network.layers[-1])
        summary = self._norm(x)
        if network.convolution:
            summary = self._node("Concat", summary, self._convolve(network.convolution), axis=2)
        return self._model(summary, network.head)

    def second(self, reader: SecondReader) -> onnx.ModelProto:
        meant = self._slice("words", -reader.widen.out_features)
        x = self._learnt_norm(self._node("Add", self._start(reader), meant), reader.start)
        for layer in reader.layers:
            x = self._bert_layer(x, layer, last=layer is reader.layers[-1])
        return self._model(x, reader.head)

    def _model(self, summary: str, head: Clipped) -> onnx.ModelProto:
        network, logits = self._network, self._node("Flatten", self._linear(summary, head))
        word_width = network.table.shape[1] + network.meanings.shape[1]
        value = helper.make_tensor_value_info
        graph = helper.make_graph(
            self._nodes,
            "marqab",
            [
                value("words", TensorProto.FLOAT, ["tokens", word_width]),
                value("places", TensorProto.INT64, ["tokens"]),
                value("lengths", TensorProto.INT32, ["texts"]),
                value("padded", TensorProto.INT64, ["texts", "longest"]),
                value("packed", TensorProto.INT64, ["tokens"]),
            ],
            [value(logits, TensorProto.FLOAT, ["texts", head.out_features])],
            list(self._tensors.values()),
        )
        opsets = [helper.make_opsetid("", 17), helper.make_opsetid("com.microsoft", 1)]
        return helper.make_model(graph, opset_imports=opsets, ir_version=9)

    def _start(self, reader: Network | SecondReader) -> str:
        prefix = self._names[reader.widen].removesuffix("widen")
        x = self._linear(self._slice("words", 0, reader.widen.in_features), reader.widen)
        summary = self._node("Flatten", self._tensor(f"{prefix}summary", _array(reader.summary)))
        # A summary token comes as a word of zeros, which has become the layer's bias.
        summary = self._node("Sub", summary, f"{prefix}widen.bias")
        positions = self._tensor(f"{prefix}positions", _array(reader.positions))
        by_place = self._node("Concat", summary, positions, axis=0)
        return self._node("Add", x, self._node("Gather", by_place, "places"))

    def _layer(self, x: str, layer: Layer, last: bool) -> str:
        x = self._with_attention(x, self._norm(x), layer, last)
        expanded = self._linear(self._norm(x), layer.expand)
        return self._node("Add", x, self._linear(expanded, layer.reduce))

    def _bert_layer(self, x: str, layer: BertLayer, last: bool) -> str:
        x = self._learnt_norm(self._with_attention(x, x, layer, last), layer.middle)
        expanded = self._node("Gelu", self._linear(x, layer.expand))
        x = self._node("Add", x, self._linear(expanded, layer.reduce))
        return self._learnt_norm(x, layer.end)

    def _with_attention(self, x: str, read: str, layer: Layer, last: bool) -> str:
        key, value = (self._padded(read, linear) for linear in (layer.key, layer.value))
        if last:
            firsts = self._slice("padded", 0, 1)
            x, asking = (self._node("Gather", part, firsts) for part in (x, read))
            attended = self._attend(self._linear(asking, layer.query), key, value, layer.heads)
        else:
            attended = self._attend(self._padded(read, layer.query), key, value, layer.heads)
            attended = self._node("Gather", self._node("Flatten", attended, axis=2), "packed")
        return self._node("Add", x, self._linear(attended, layer.mix))

    def _convolve(self, convolution: Convolution) -> str:
        start = self._network.widen.in_features
        words = self._slice("words", start, start + convolution.widen.in_features)
        x = self._padded(words, convolution.widen)
        # 1 for each word, and 0 for the summary token and the padding.
        longest = self._node("Shape", "padded", start=1)
        every_place = self._tensor("every_place", np.arange(MAX_TOKENS + 1, dtype=np.int32)[None])
        places = self._node("Slice", every_place, self._index(0), longest, self._index(1))
        in_text = self._node("Less", places, self._node("Unsqueeze", "lengths", self._index(1)))
        real = self._node("And", in_text, self._node("Cast", places, to=TensorProto.BOOL))
        real = self._node("Cast", real, to=TensorProto.FLOAT)
        real = self._node("Unsqueeze", real, self._index(2))

        def normed(x: str) -> str:
            return self._node("Mul", self._norm(x, convolution.pool.in_features), real)

        def strongest(x: str, linear: Clipped) -> str:
            # The summary token's zeros keep the largest value from falling below 0.
            return self._linear(self._node("ReduceMax", x, axes=[1]), linear)

        for reach, near, whole in zip(REACHES, convolution.near, convolution.whole, strict=True):
            own = normed(x)
            wide = self._node("Pad", own, self._tensor(f"pads{reach}", np.array([0, reach, 0] * 2)))
            sides = self._slice(wide, 0, -2 * reach), own, self._slice(wide, 2 * reach)
            beside = self._linear(self._node("Concat", *sides, axis=2), near)
            x = self._node(
                "Add", x, self._node("Relu", self._node("Add", beside, strongest(own, whole)))
            )
        return self._node("Relu", strongest(normed(x), convolution.pool))

    def _slice(self, x: str, start: int, end: int = _TO_THE_END) -> str:
        """Along the second axis."""
        return self._node("Slice", x, self._index(start), self._index(end), self._index(1))

    def _padded(self, x: str, linear: Clipped) -> str:
        return self._node("Gather", self._linear(x, linear), "padded")

    def _attend(self, query: str, key: str, value: str, heads: int) -> str:
        return self._node("MultiHeadAttention", query, key, value, "", "lengths", num_heads=heads)

    def _linear(self, x: str, linear: Clipped) -> str:
        name, weight = self._names[linear], _array(linear.weight).T
        scales = np.maximum(np.abs(weight).max(0), 1e-8) / np.float32(_WEIGHT_STEPS)
        # Saturating at 0 and 255 is the layer's clipping.
        step = self._tensor(f"step{linear.low}", np.float32((CLIP - linear.low) / 255))
        zero = self._tensor(
            f"zero{linear.low}", np.uint8(round(255 * linear.low / (linear.low - CLIP)))
        )
        if x not in self._quantised:
            self._quantised[x] = self._node("QuantizeLinear", x, step, zero)
        return self._node(
            "MatMulIntegerToFloat",
            self._quantised[x],
            self._tensor(f"{name}.weight", np.round(weight / scales).astype(np.int8)),
            step,
            self._tensor(f"{name}.weight.scale", scales),
            zero,
            "",
            self._tensor(f"{name}.bias", _array(linear.bias)),
        )

    def _norm(self, x: str, width: int = 0) -> str:
        width = width or self._width
        ones = self._tensor(f"ones{width}", np.ones(width, np.float32))
        return self._node("LayerNormalization", x, ones)

    def _learnt_norm(self, x: str, norm: nn.LayerNorm) -> str:
        named = norm.named_parameters(self._names[norm])
        return self._node("LayerNormalization", x, *(self._tensor(n, _array(p)) for n, p in named))

    def _node(self, kind: str, *inputs: str, **attributes: Any) -> str:
        output = f"{kind}{len(self._nodes)}"
        domain = "com.microsoft" if kind in _CONTRIBUTED else None
        self._nodes.append(helper.make_node(kind, inputs, [output], domain=domain, **attributes))
        return output

    def _tensor(self, name: str, array: Any) -> str:
        self._tensors[name] = numpy_helper.from_array(np.asarray(array), name)
        return name

    def _index(self, value: int) -> str:
        return self._tensor(f"index{value}", np.array([value], np.int64))


def _array(parameter: Any) -> Any:
    return parameter.detach().float().cpu().numpy()
