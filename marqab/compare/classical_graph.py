"""A scikit-learn system as an ONNX graph, from one text's token ids to its logits."""

from itertools import accumulate
from typing import Any

import numpy as np
from onnx import ModelProto, TensorProto, helper, numpy_helper
from skl2onnx import to_onnx
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import normalize

# Each token is spelt as one character from here up, so that n-grams of tokens are substrings.
FIRST_CHARACTER = 0x10000
# An SVM gives margins. Scaled so, a text on the margin comes out at about 95%.
MARGIN_SCALE = 3.0

_OPSETS = {"": 17, "ai.onnx.ml": 3}
_IR_VERSION = 8


class _Graph:
    def __init__(self) -> None:
        self.nodes: list[Any] = []
        self.constants: list[Any] = []

    def add(self, operator: str, *inputs: Any, outputs: int = 1, **attributes: Any) -> str:
        """Add a node and return its last output. An input that is no name is a constant."""
        names = [each if isinstance(each, str) else self._constant(each) for each in inputs]
        results = [f"node_{len(self.nodes)}_{number}" for number in range(outputs)]
        self.nodes.append(helper.make_node(operator, names, results, **attributes))
        return results[-1]

    def model(self, logits: str) -> ModelProto:
        nodes = [*self.nodes, helper.make_node("Identity", [logits], ["logits"])]
        ids = helper.make_tensor_value_info("input_ids", TensorProto.INT64, [1, "tokens"])
        output = helper.make_tensor_value_info("logits", TensorProto.FLOAT, [1, "classes"])
        graph = helper.make_graph(nodes, "classical", [ids], [output], self.constants)
        opsets = [helper.make_opsetid(domain, version) for domain, version in _OPSETS.items()]
        return helper.make_model(graph, opset_imports=opsets, ir_version=_IR_VERSION)

    def _constant(self, value: Any) -> str:
        array = np.asarray(value)
        array = array.astype(np.int64 if array.dtype.kind == "i" else np.float32)
        self.constants.append(numpy_helper.from_array(array, f"constant_{len(self.constants)}"))
        return self.constants[-1].name


def classical_graph(vectoriser: Any, estimator: Any) -> ModelProto:
    graph = _Graph()
    features = _features(graph, vectoriser)
    if not hasattr(estimator, "predict_proba"):
        return graph.model(_margins(graph, features, estimator))
    if isinstance(estimator, GaussianNB):
        return graph.model(_gaussian(graph, features, estimator))
    convert = _neighbours if isinstance(estimator, KNeighborsClassifier) else _converted
    probabilities = convert(graph, features, estimator)
    return graph.model(graph.add("Log", graph.add("Max", probabilities, 1e-9)))


def _features(graph: _Graph, vectoriser: Any) -> str:
    grams = sorted(vectoriser.vocabulary_, key=len)
    shortest, longest = len(grams[0]), len(grams[-1])
    tokens_by_length = np.bincount([len(gram) for gram in grams]) * np.arange(longest + 1)
    counts = graph.add(
        "TfIdfVectorizer",
        "input_ids",
        mode="TF",
        min_gram_length=shortest,
        max_gram_length=longest,
        max_skip_count=0,
        ngram_counts=list(accumulate(tokens_by_length[:-1].tolist())),
        ngram_indexes=[int(vectoriser.vocabulary_[gram]) for gram in grams],
        pool_int64s=[ord(token) - FIRST_CHARACTER for gram in grams for token in gram],
    )
    if not hasattr(vectoriser, "idf_"):
        return counts
    return graph.add("LpNormalization", graph.add("Mul", counts, vectoriser.idf_), axis=1, p=2)


def _margins(graph: _Graph, features: str, estimator: Any) -> str:
    weights, bias = estimator.coef_, estimator.intercept_
    if len(weights) == 1:
        weights, bias = np.vstack([0 * weights, weights]), np.append(0, bias)
    return graph.add("Gemm", features, MARGIN_SCALE * weights, MARGIN_SCALE * bias, transB=1)


def _gaussian(graph: _Graph, features: str, estimator: Any) -> str:
    """Expanded in the features, so that single precision need not add up the huge constants."""
    means, variances = estimator.theta_, estimator.var_
    bias = np.log(estimator.class_prior_) - (np.log(variances) + means**2 / variances).sum(1) / 2
    squares = graph.add("Mul", features, features)
    both = graph.add("Concat", features, squares, axis=1)
    weights = np.hstack([means / variances, -0.5 / variances])
    return graph.add("Gemm", both, weights - weights[0], bias - bias[0], transB=1)


def _neighbours(graph: _Graph, features: str, estimator: Any) -> str:
    """The training rows stay sparse here; skl2onnx would store gigabytes of zeros."""
    rows = normalize(estimator._fit_X).tocoo()
    products = graph.add("Mul", graph.add("Gather", features, rows.col, axis=1), rows.data)
    blank = np.zeros((1, rows.shape[0]))
    cosines = graph.add("ScatterElements", blank, rows.row[None], products, axis=1, reduction="add")
    nearest = graph.add("TopK", cosines, [estimator.n_neighbors], outputs=2)
    votes = graph.add("Gather", np.eye(len(estimator.classes_))[estimator._y], nearest)
    return graph.add("ReduceMean", votes, axes=[1], keepdims=0)


def _converted(graph: _Graph, features: str, estimator: Any) -> str:
    example = np.zeros((1, estimator.n_features_in_), np.float32)
    converted = to_onnx(estimator, example, options={"zipmap": False}, target_opset=_OPSETS).graph
    graph.nodes += [helper.make_node("Identity", [features], ["X"]), *converted.node]
    graph.constants += converted.initializer
    return "probabilities"
