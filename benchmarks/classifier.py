"""The classifier's rate from raw strings, beside a base-size encoder in the same run.

On a CPU the peer is XLM-R base in int8 on ONNX Runtime, with length-sorted batches of the size
that suits it best. On a GPU it is a half-precision batched `transformers` pipeline.

It also times the Python around the network, and gives the accuracy on held-back real comments: the
peer's too, if `--peer` is an encoder that `marqab train --base` has fine-tuned.
"""

import argparse
import json
import random
import statistics
import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from marqab.classifiers.card import BUNDLED, CARD_FILE, locate
from marqab.classifiers.classifier import Classifier
from marqab.classifiers.cpu import cores
from marqab.classifiers.dictionary import Dictionary
from marqab.classifiers.dotless import WORDS_FILE
from marqab.classifiers.linear import WithLinear
from marqab.classifiers.tables import WordTables
from marqab.classifiers.tokens import Tokens, tokenise
from marqab.training.corpora.data import Sources
from marqab.training.corpora.guide_labels import with_guide_labels
from marqab.training.corpora.roles import SAMPLE
from marqab.training.measuring.evaluate import evaluate

ROOT = Path(__file__).parents[1]
CPU_RATIO, GPU_RATIO, GPU_RATE = 15, 3, 100_000
F1_TARGETS = {"identity_hate": 62, "offensive": 80, "violence": 45}

Run = Callable[[list[str]], object]


def distinct_texts(corpora: Path, count: int) -> list[str]:
    """Real posts where the corpora are at hand, or else strings of common words as long."""
    chance = random.Random(0)
    lines = (line for path in sorted(corpora.rglob("*.jsonl")) for line in path.open("rb"))
    texts = list(dict.fromkeys(json.loads(line)["text"] for line in lines))
    if not texts:
        words = (BUNDLED / WORDS_FILE).read_text(encoding="utf-8").split()[:20_000]
        texts = [" ".join(chance.choices(words, k=chance.randint(4, 28))) for _ in range(count)]
    return chance.sample(texts, min(count, len(texts)))


def rate(run: Run, texts: list[str]) -> float:
    began = time.perf_counter()
    run(texts)
    return len(texts) / (time.perf_counter() - began)


def int8_peers(peer: str) -> dict[int, Run]:
    import onnxruntime
    from tokenizers import Tokenizer

    folder, graph = locate(peer), ROOT / "runs" / f"{Path(peer).name}-int8.onnx"
    if not graph.exists():
        from transformers import AutoModelForSequenceClassification

        from marqab.training.saving.encoder_graph import export_encoder

        graph.parent.mkdir(exist_ok=True)
        export_encoder(AutoModelForSequenceClassification.from_pretrained(folder), graph, int8=True)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = cores()
    session = onnxruntime.InferenceSession(graph, options)
    tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
    tokenizer.enable_truncation(128)

    def run(texts: list[str], size: int) -> None:
        encoded = sorted((encoding.ids for encoding in tokenizer.encode_batch(texts)), key=len)
        for start in range(0, len(encoded), size):
            batch = encoded[start : start + size]
            ids = np.array([row + [1] * (len(batch[-1]) - len(row)) for row in batch])
            session.run(None, {"input_ids": ids, "attention_mask": (ids != 1).astype(np.int64)})

    return {size: lambda texts, size=size: run(texts, size) for size in (4, 16, 32)}


def pipeline_peers(peer: str) -> dict[int, Run]:
    from transformers import pipeline

    classify = pipeline("text-classification", str(locate(peer)), device=0, dtype="float16")

    def run(texts: list[str], size: int) -> None:
        classify(sorted(texts, key=len), batch_size=size, truncation=True, max_length=128)

    return {size: lambda texts, size=size: run(texts, size) for size in (128, 512)}


class FreeNetwork:
    """Gives real logits as the fastest GPU would: for only the cost of listing its input."""

    chunk_size = 8192

    def __init__(self, logits: np.ndarray, dictionary: Dictionary) -> None:
        self._logits, self._dictionary = logits, dictionary

    def logits(self, texts: Sequence[str], tokens: Tokens) -> np.ndarray:
        tokens.ngrams(18)
        self._dictionary.look_up(tokens)
        return np.resize(self._logits, (len(texts), self._logits.shape[1]))


def rate_without_network(model: str, texts: list[str]) -> float:
    classifier = Classifier(model, "cpu")
    own = classifier.backend
    network = own.network if isinstance(own, WithLinear) else own
    logits = network.logits(texts[:1000], tokenise(texts[:1000]))
    free = FreeNetwork(logits, WordTables(classifier.card).dictionary)
    classifier.backend = WithLinear(classifier.card, free) if classifier.card.linear else free
    return statistics.median(rate(classifier.classify, texts) for _ in range(3))


def misses_accuracy(classifier: Classifier, comments: Path, peer: str) -> bool:
    if not comments.exists():
        print(f"Accuracy is not measured: there is no {comments}.")
        return False
    rows = [row for row in with_guide_labels(Sources([comments]).read()) if row["corpus"] == SAMPLE]
    tuned = [Classifier(peer)] if (Path(peer) / CARD_FILE).exists() else []
    missed = False
    for model in (classifier, *tuned):
        table = evaluate(rows, model.classify(row["text"] for row in rows), [])["real comments"]
        for line in (line for line in table if line["label"] in F1_TARGETS):
            target = F1_TARGETS[line["label"]]
            print(
                f"{model.name}, {line['label']} in {line['rows']:,} real comments: precision "
                f"{line['precision']}, recall {line['recall']}, F1 {line['f1']} (target {target})"
            )
            missed |= model is classifier and line["f1"] < target
    return missed


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--corpora", type=Path, default=ROOT.parent / "shared" / "corpora")
    parser.add_argument(
        "--comments", type=Path, default=ROOT.parent / "shared/more-corpora/unlabelled"
    )
    parser.add_argument("--model", default=BUNDLED)
    parser.add_argument("--peer", default="FacebookAI/xlm-roberta-base")
    parser.add_argument("--device", default="auto")
    parser.add_argument("--texts", type=int, default=50_000, help="for the Python alone")
    parser.add_argument("--python-only", action="store_true", help="leave out the networks")
    options = parser.parse_args()
    free = rate_without_network(options.model, distinct_texts(options.corpora, options.texts))
    print(f"With a network that costs nothing: {free:,.0f} texts a second (target {GPU_RATE:,})")
    if options.python_only:
        return free < GPU_RATE
    classifier = Classifier(options.model, options.device)
    on_gpu = classifier.device == "cuda"
    own_count, peer_count = (50_000, 4000) if on_gpu else (8000, 400)
    texts = distinct_texts(options.corpora, own_count * 3)
    peers = (pipeline_peers if on_gpu else int8_peers)(options.peer)
    for warm_up in (classifier.classify, *peers.values()):
        warm_up(texts[-peer_count // 4 :])
    size = max(peers, key=lambda size: rate(peers[size], texts[-peer_count:]))
    # Rounds alternate, so that a change in the machine's load falls on both.
    rounds = [
        (rate(classifier.classify, texts[n::3]), rate(peers[size], texts[n::3][:peer_count]))
        for n in range(3)
    ]
    own, peer = (statistics.median(rates) for rates in zip(*rounds, strict=True))
    print(f"{classifier.name} on {classifier.device}, {cores()} cores: {own:,.0f} texts a second")
    print(f"{options.peer}, batches of {size}: {peer:,.0f} texts a second")
    print(f"Ratio: {own / peer:.1f} (target {GPU_RATIO if on_gpu else CPU_RATIO})")
    for batch in (1, 32):
        few = rate(
            lambda some, n=batch: [classifier.classify(some[i : i + n]) for i in range(0, 640, n)],
            texts[:640],
        )
        print(f"In calls of {batch}: {few:,.0f} texts a second")
    missed = misses_accuracy(classifier, options.comments, options.peer)
    if not on_gpu:
        return missed or own < CPU_RATIO * peer or free < GPU_RATE
    pairs = zip(
        *(c.classify(texts[:10_000]) for c in (classifier, Classifier(options.model, "cpu"))),
        strict=True,
    )
    equal = statistics.mean(gpu["label"] == cpu["label"] for gpu, cpu in pairs)
    print(f"Labels equal to the CPU's: {equal:.2%} (target 99%); rate target {GPU_RATE:,}")
    return missed or own < GPU_RATIO * peer or own < GPU_RATE or equal < 0.99


if __name__ == "__main__":
    sys.exit(main())
