from marqab.classifiers.card import BUNDLED, load_card
from marqab.classifiers.dictionary import UNKNOWN
from marqab.classifiers.tables import WordTables
from marqab.classifiers.tokens import tokenise
from marqab.training.corpora.glosses import Gloss, bundled_glosses, dictionary_for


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
