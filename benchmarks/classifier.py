"""The classifier's rate from raw strings, beside a base-size encoder in the same run.

On a CPU the peer is XLM-R base in int8 on ONNX Runtime, with length-sorted batches of the size
that suits it best. On a GPU it is a half-precision batched `transformers` pipeline.
"""

import argparse
import json
import random
import statistics
import sys
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np

from marqab.classifiers.card import BUNDLED, locate
from marqab.classifiers.classifier import Classifier
from marqab.classifiers.cpu import cores
from marqab.classifiers.dotless import WORDS_FILE

ROOT = Path(__file__).parents[1]
CPU_RATIO, GPU_RATIO, GPU_RATE = 6, 3, 50_000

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


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--corpora", type=Path, default=ROOT.parent / "shared" / "corpora")
    parser.add_argument("--model", default=BUNDLED)
    parser.add_argument("--peer", default="FacebookAI/xlm-roberta-base")
    parser.add_argument("--device", default="auto")
    options = parser.parse_args()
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
    if not on_gpu:
        return own < CPU_RATIO * peer
    pairs = zip(
        *(c.classify(texts[:10_000]) for c in (classifier, Classifier(options.model, "cpu"))),
        strict=True,
    )
    equal = statistics.mean(gpu["label"] == cpu["label"] for gpu, cpu in pairs)
    print(f"Labels equal to the CPU's: {equal:.2%} (target 99%); rate target {GPU_RATE:,}")
    return own < GPU_RATIO * peer or own < GPU_RATE or equal < 0.99


if __name__ == "__main__":
    sys.exit(main())
