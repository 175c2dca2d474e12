from dataclasses import replace

import numpy as np
import torch

from marqab.classifiers.card import BUNDLED, load_card
from marqab.classifiers.cpu import WordTables
from marqab.classifiers.dictionary import UNKNOWN
from marqab.classifiers.network import load_network
from marqab.classifiers.tokens import tokenise
from marqab.training.corpora.glosses import Gloss, bundled_glosses, dictionary_for
from marqab.training.fitting.voting import transformer_of
from marqab.training.saving.graph import save_network


def looked_up(dictionary, text):
    tokens = tokenise([text])
    return dictionary.look_up(tokens)[tokens.words].tolist()


def test_prefixes_are_added_where_texts_use_them_or_the_word_has_a_class():
    glosses = [Gloss("", [], []), Gloss("house", [], ["بيت"]), Gloss("liar", ["insult"], ["كذاب"])]
    dictionary = dictionary_for(glosses, ["نحن بالبيت"])
    assert looked_up(dictionary, "بيت بالبيت للبيت") == [1, 1, UNKNOWN]
    assert looked_up(dictionary, "وكذاب الكَذّاب نحن") == [2, 2, UNKNOWN]


def test_a_listed_word_is_not_taken_for_another_with_a_prefix():
    glosses = [Gloss("", [], []), Gloss("minister", [], ["وزير"]), Gloss("jar", [], ["زير"])]
    assert looked_up(dictionary_for(glosses, ["وزير"]), "وزير زير") == [1, 2]


def test_the_bundled_model_gives_one_meaning_to_a_word_in_each_language():
    rows = looked_up(WordTables(load_card(BUNDLED)).dictionary, "كلب الكلاب kelb chien dog")
    assert {bundled_glosses()[row].meaning for row in rows} == {"dog"}


def test_a_network_is_saved_again_unchanged(tmp_path):
    card = load_card(BUNDLED)
    save_network(load_network(card), tmp_path)
    before, after = WordTables(card), WordTables(replace(card, folder=tmp_path))
    assert np.array_equal(before.table, after.table)
    assert np.allclose(before.meanings, after.meanings)
    assert np.array_equal(before.dictionary.keys, after.dictionary.keys)


def test_a_transformer_is_taken_out_of_a_joined_network_whole():
    card = load_card(BUNDLED)
    joined, (alone, sizes) = load_network(card), transformer_of(card)
    words, counts = torch.randn(3, 5, 200), torch.tensor([5, 2, 1])
    width = joined.table.shape[1] + joined.meanings.shape[1]
    assert alone.convolution is None and alone.table.shape[1] == sizes["word_width"]
    assert torch.allclose(
        alone.summarise(words, counts),
        joined.summarise(words[..., :width], counts)[:, : sizes["width"]],
    )
