import pytest
from hypothesis import given
from hypothesis import strategies as st

from marqab.text import normalise, normalise_many, skeleton


@pytest.mark.parametrize(
    "written",
    [
        "كَلْبٌ",
        "كـــلـــب",
        "كلللللب",
        "ك ل ب",
        "ك.ل.ب",
        "کلب",
        "ﻛﻠﺐ",
        "ك\u200bل\u200dب",
        "ك\u00adلب\ufeff",
    ],
)
def test_a_disguised_word_folds_to_the_plain_one(written):
    assert normalise(written) == "كلب"


def test_folding_keeps_what_tells_words_apart():
    assert normalise_many(["ممثل", "مثل", "#لا_للكراهية 🐷🐷🐷", "١٠٠٠", "Éh 3Arab"]) == [
        "ممثل",
        "مثل",
        "#لا للكراهيه 🐷",
        "1000",
        "eh 3arab",
    ]


def test_dots_can_be_ignored():
    assert skeleton("غبي") == skeleton("عٮٮ")


@given(st.lists(st.text(st.characters() | st.sampled_from("كلب .\nـ\ud800")), max_size=6))
def test_a_text_folds_the_same_in_any_batch(texts):
    assert normalise_many(texts) == [normalise(text) for text in texts]


@pytest.mark.parametrize("unit", ["ﷺ", "ﷺ ﷻ", "㌖…"])
def test_a_text_of_ligatures_does_not_swell(unit):
    assert len(normalise(unit * 50_000)) < 100
    assert normalise("محمد ﷺ " * 3) == " ".join(["محمد صلي الله عليه وسلم"] * 3)
