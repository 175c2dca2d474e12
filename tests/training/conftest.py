import json
from random import Random

import pytest

from marqab.text import normalise, words
from tests.classifiers.samples import CALM, DIALECTS

# Made-up words, which no model can know before it is trained on them.
SLUR, RUDE = "زنطرقوش", "خربعيط"


@pytest.fixture(scope="session")
def plain_words():
    return list(dict.fromkeys(words(normalise(" ".join([*CALM, *DIALECTS.values()])))))


@pytest.fixture
def write_rows(tmp_path, plain_words):
    """A labelled file in which one word makes a row hate, and another makes it abusive."""

    def write(count, extra=lambda label: {}):
        chance, lines = Random(0), []
        for index in range(count):
            label, marks = [("normal", []), ("abusive", [RUDE]), ("hate", [SLUR])][index % 3]
            drawn = chance.choices(plain_words, k=4) + marks
            chance.shuffle(drawn)
            lines.append(json.dumps({"text": " ".join(drawn), "label": label} | extra(label)))
        path = tmp_path / "team.jsonl"
        path.write_text("\n".join(lines))
        return path

    return write


@pytest.fixture(scope="session")
def tiny_encoder(tmp_path_factory, plain_words):
    """An untrained XLM-R of one narrow layer, saved as the hub would serve it."""
    import torch
    from transformers import XLMRobertaConfig, XLMRobertaForMaskedLM, XLMRobertaTokenizer

    pieces = [f"▁{word}" for word in (*plain_words, SLUR, RUDE)] + ["▁", "q"]
    names = ["<s>", "<pad>", "</s>", "<unk>", *pieces, "<mask>"]
    folder = tmp_path_factory.mktemp("encoder")
    XLMRobertaTokenizer(vocab=[(name, -1.0) for name in names]).save_pretrained(folder)
    sizes = {"hidden_size": 32, "intermediate_size": 64, "num_attention_heads": 2}
    config = XLMRobertaConfig(
        vocab_size=len(names), num_hidden_layers=1, max_position_embeddings=514, **sizes
    )
    torch.manual_seed(0)
    XLMRobertaForMaskedLM(config).save_pretrained(folder)
    return folder
