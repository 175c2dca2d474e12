import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from marqab.classifiers.mentions import Form, GroupList, bundled_list, tokenise_marked
from marqab.classifiers.tokens import tokenise
from marqab.groups import bundled_groups
from marqab.labels import IDENTITY_CATEGORIES


def named(texts, groups=None):
    groups = groups or bundled_list()
    forms = groups.strongest_forms(groups.find(tokenise(texts)), len(texts))
    return [{groups.ids[i]: Form(row[i]) for i in np.flatnonzero(row)} for row in forms]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("مساعدات للاجئين", {"migrants": Form.MANY}),
        ("وبالسوريين", {"syrians": Form.MANY}),
        ("رجل كردي في تركيا", {"kurds": Form.ONE, "turks": Form.PLACE}),
        ("حقوق ذوي الإعاقة", {"disabled": Form.MANY}),
        ("Les Réfugiés d'hier", {"migrants": Form.MANY}),
        ("trans women", {"lgbt": Form.MANY}),
        ("3lach lyhoud", {"jews": Form.MANY}),
        ("هو مثلي تماما، سنة كاملة", {}),
        ("", {}),
    ],
)
def test_groups_are_found_by_any_spelling(text, expected):
    assert named([text]) == [expected]


def test_a_name_does_not_run_from_one_text_into_the_next():
    assert named(["حقوق ذوي", "الإعاقة"]) == [{}, {}]


def test_a_team_adds_spellings_and_groups():
    groups = GroupList({"syrians": ["أهل الخيام", " ", "@x"], "tebu": ["التبو"]})
    assert named(["لأهل الخيام", "للتبو", "اهل"], groups) == [
        {"syrians": Form.MANY},
        {"tebu": Form.MANY},
        {},
    ]


@pytest.mark.parametrize("pasted", ["\u200fالتبو", " التبو", "اَلتُبو", "#التبو", "الـتبو", "ﺍﻟﺘﺒﻮ"])
def test_a_pasted_spelling_is_found_like_a_typed_one(pasted):
    assert named(["للتبو"], GroupList({"tebu": [pasted]})) == [{"tebu": Form.MANY}]


def test_a_spelling_with_no_word_matches_nothing():
    assert named(["el al"], GroupList({"tebu": ["@tebu", "", "..."], "none": []})) == [{}]


def test_a_known_slur_stays_one_when_a_team_adds_it():
    assert named(["الشواذ"], GroupList({"lgbt": ["شواذ"]})) == [{"lgbt": Form.SLUR}]


def test_every_group_is_complete():
    for group in bundled_groups().values():
        assert group.category in IDENTITY_CATEGORIES and set(group.names) == {"en", "fr", "ar"}


@given(st.lists(st.lists(st.sampled_from(["اليهود", "ذوي", "الإعاقة", "بيت", "x\ue030", "!"]))))
def test_marks_do_not_depend_on_the_batch(word_lists):
    texts = [" ".join(words) for words in word_lists]
    together = tokenise_marked(texts)
    alone = [key for text in texts for key in tokenise_marked([text]).token_keys.tolist()]
    assert together.token_keys.tolist() == alone
    marks = [text.count("اليهود") + text.count("ذوي الإعاقة") for text in texts]
    assert (together.counts - tokenise(texts).counts).tolist() == marks
