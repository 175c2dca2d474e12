import pytest
from hypothesis import given
from hypothesis import strategies as st

from marqab.alerts.detection.terms import Watchlist, has_letters
from marqab.copies import SIMILARITY, near_identical
from marqab.shingles import SKETCH, Shingles

ODD = "الوةهبٮًـ aeZ1@$*#-_.()[]\\{}+?|^\n\u200d🐀ﷺ"


@pytest.mark.parametrize(
    ("term", "text"),
    [
        *(("صراصير", text) for text in ("هؤلاء صراصير!", "والصراصير", "للصراصير", "ياصراصير")),
        *(("صراصير", text) for text in ("صَراصِيـــر", "صراااااصير", "صراصيير", "صراصيرهم")),
        *(("صراصير", text) for text in ("ص ر ا ص ي ر", "صرا.صير", "صرا\u200cصیر", "صراصٮر")),
        ("الصراصير", "كلهم صراصير"),
        ("صراصير", "#اطردوا_الصراصير"),
        ("أوباش", "الاوباش"),
        ("حثالة", "حثاله"),
        ("حثالة", "حثالتكم"),
        ("حثالة", "حٮالة"),
        ("جرذان المجاري", "يا جرذان  مجاري"),
        ("#اطردوا_الغرباء", "اطردوا الغرباء"),
        ("خون*", "الخونجية"),
        ("7ayawan", "ya 7AYAAWAN"),
        ("cafard", "c4fards"),
        ("🐀", "هم🐀🐀"),
    ],
)
def test_a_term_is_found_through_its_spellings(term, text):
    assert Watchlist((term, "سواه")).find([text]) == [(term,)]


@pytest.mark.parametrize(
    ("term", "text"),
    [
        ("حر", "البحر هادئ"),
        ("مثل", "هو ممثل"),
        ("عبد", "عبدالله"),
        ("ألماني", "ماني فاهم"),
        ("حمار", "خمار"),
        ("rat", "grateful"),
        ("جرذان المجاري", "جرذان كثيرة قرب المجاري"),
    ],
)
def test_other_words_do_not_match(term, text):
    assert Watchlist((term,)).find([text]) == [()]


@given(st.text(ODD, min_size=1, max_size=12).filter(has_letters), st.text(ODD, max_size=40))
def test_any_term_can_be_looked_for_in_any_text(term, text):
    assert Watchlist((term,)).find([text]) in ([()], [(term,)])


@given(st.text("ابتثجحدرسصعفقكلمنهوية", min_size=2, max_size=8))
def test_a_word_is_always_found_as_typed(word):
    assert Watchlist((word,)).find([f"قال {word} ثم سكت"]) == [(word,)]


def test_tweaked_copies_are_grouped_and_short_or_different_texts_are_not():
    slogan = "لا نريد هؤلاء الغرباء في مدينتنا بعد اليوم"
    texts = [
        slogan,
        "الطقس جميل في مدينتنا هذا اليوم يا جماعة",
        f"@user {slogan}!!! 123 https://example.org/a",
        "يا غبي",
        slogan.replace("نريد", "نريييد").replace("اليوم", "اليوم أبدا"),
        "يا غبي",
    ]
    assert near_identical(texts) == [[0, 2, 4]]


@given(st.lists(st.text("abا ", min_size=4, max_size=12), min_size=1, max_size=6))
def test_no_similar_pair_that_shares_a_small_shingle_is_ruled_out(texts):
    shingles = Shingles(texts)
    sets = [{text[n : n + 4] for n in range(len(text) - 3)} for text in texts]
    assert shingles.sizes.tolist() == list(map(len, sets))
    for one, own in enumerate(sets):
        for other, theirs in enumerate(sets[:one]):
            is_near = not {*shingles.of(one)[:SKETCH]}.isdisjoint(shingles.of(other)[:SKETCH])
            if is_near and len(own & theirs) >= SIMILARITY * len(own | theirs):
                assert (one, other) in shingles.candidates(SIMILARITY)
