"""Cuts a multilingual encoder's vocabulary down to the pieces that folded Arabic posts use.

Most of such an encoder is its vocabulary, so this makes training several times lighter. Pieces are
folded as the text is, or words with hamza or ta marbuta would no longer find theirs.
"""

import json
from collections import Counter
from pathlib import Path

import torch
from tokenizers import Tokenizer
from transformers import AutoModelForMaskedLM, AutoTokenizer, PreTrainedTokenizerFast

from marqab.errors import MarqabError
from marqab.text import normalise_many

_LEAST_USES = 6
_SPACE = "▁"


def prune(base: str, texts: list[str], folder: Path) -> None:
    tokenizer, model = (
        AutoTokenizer.from_pretrained(base),
        AutoModelForMaskedLM.from_pretrained(base),
    )
    spec = json.loads(tokenizer.backend_tokenizer.to_str())
    if spec["model"]["type"] != "Unigram":
        raise MarqabError(f"prune_vocabulary needs a SentencePiece encoder, which {base} is not.")
    leading = spec["model"]["vocab"][: max(tokenizer.bos_token_id, tokenizer.unk_token_id) + 1]
    pieces = _folded(spec["model"]["vocab"], len(leading))
    spec["added_tokens"], spec["normalizer"] = spec["added_tokens"][: len(leading)], None

    def with_pieces(names: list[str]) -> Tokenizer:
        spec["model"]["vocab"] = leading + [[name, pieces[name][1]] for name in names]
        return Tokenizer.from_str(json.dumps(spec))

    uses = Counter(t for e in with_pieces(list(pieces)).encode_batch(texts) for t in e.tokens)
    kept = [name for name in pieces if uses[name] >= (1 if len(name) == 1 else _LEAST_USES)]
    small = PreTrainedTokenizerFast(
        tokenizer_object=with_pieces(kept), model_max_length=512, **tokenizer.special_tokens_map
    )
    rows = [*range(len(leading)), *(pieces[name][0] for name in kept), tokenizer.mask_token_id]
    with torch.no_grad():
        for table in (model.get_input_embeddings().weight, model.get_output_embeddings().bias):
            table[: len(rows)] = table[rows]
    model.resize_token_embeddings(len(rows))
    small.save_pretrained(folder)
    model.save_pretrained(folder)


def _folded(vocabulary: list[tuple[str, float]], first: int) -> dict[str, tuple[int, float]]:
    """For each folded spelling, the row and score of the commonest piece that has it."""
    pieces: dict[str, tuple[int, float]] = {}
    names = normalise_many([name.lstrip(_SPACE) for name, _ in vocabulary])
    for row in range(first, len(vocabulary) - 1):
        original, score = vocabulary[row]
        name = _SPACE * original.startswith(_SPACE) + names[row]
        usable = (names[row] or original == _SPACE) and " " not in name
        if usable and score > pieces.get(name, (0, -1e9))[1]:
            pieces[name] = (row, score)
    return pieces
