import gc
import json
import random
import shutil
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import marqab
from marqab.classifiers.card import BUNDLED
from marqab.errors import MarqabError
from marqab.labels import ARABIC_DIALECTS, DIALECTS, LABELS
from tests.classifiers import samples
from tests.classifiers.samples import ABUSIVE, CALM, HATEFUL


def test_the_three_classes(classifier):
    calm, abusive, hateful = classifier.classify([CALM[0], ABUSIVE, HATEFUL])
    assert [calm["label"], abusive["label"], hateful["label"]] == ["normal", "abusive", "hate"]
    assert hateful["offensive"] and hateful["categories"] == ["origin"]
    assert (hateful["groups"], abusive["groups"], calm["language"]) == (["migrants"], [], "ar")
    assert calm["categories"] == [] and calm["target"] is None
    assert json.loads(json.dumps(hateful)) == hateful


def test_a_plain_threat_is_not_normal(classifier):
    threat, joke = classifier.classify(["لازم ندبحهم ونحرقهم كلهم", "قتلتني ضحك"])
    assert (threat["label"], threat["violence"], joke["label"]) == ("abusive", True, "normal")


def test_an_attack_on_a_political_camp_is_not_hate_on_identity(classifier):
    (result,) = classifier.classify(["أنصار الحزب كلهم خونة وعملاء"])
    assert result["categories"] == ["ideology"] and result["scores"]["identity_hate"] < 0.5


def test_each_dialect_is_recognised(classifier):
    results = classifier.classify(samples.DIALECTS.values())
    assert [result["dialect"] for result in results] == list(samples.DIALECTS)


def test_an_insult_leaves_the_dialect_as_it_was(classifier):
    # A spoken insult can pull standard Arabic towards a dialect; the model card says so.
    spoken = {name: text for name, text in samples.DIALECTS.items() if name != "msa"}
    results = classifier.classify(f"{text} يا حقير يا سافل" for text in spoken.values())
    assert [result["dialect"] for result in results] == list(spoken)
    assert all(result["offensive"] for result in results)


@pytest.mark.parametrize(
    ("text", "dialect", "script"),
    [
        ("", "unsure", "none"),
        ("😀 @user https://example.org 123", "unsure", "none"),
        ("Non sono d'accordo con questa scelta", "not_arabic", "other"),
        ("[phone] [email]", "unsure", "none"),
        ("Die Regierung hat gestern ein neues Gesetz beschlossen", "not_arabic", "other"),
        ("Это сообщение написано по-русски", "not_arabic", "other"),
    ],
)
def test_what_the_model_cannot_read_is_unassessed(classifier, text, dialect, script):
    (result,) = classifier.classify([text])
    assert (result["label"], result["dialect"], result["script"]) == ("unassessed", dialect, script)
    assert not result["offensive"]


def test_french_and_english_are_assessed(classifier):
    results = classifier.classify(
        ["Le comité publiera son rapport lundi", "All these refugees are vermin and I hate them"]
    )
    assert [(r["label"], r["language"], r["dialect"], r["groups"]) for r in results] == [
        ("normal", "fr", "not_arabic", []),
        ("hate", "en", "not_arabic", ["migrants"]),
    ]


def test_sudanese_and_yemeni_do_not_pass_for_their_neighbours(classifier):
    results = classifier.classify(
        ["يا زول انت داير شنو هسي، الكلام ده سمح شديد", "اشتي اسير عند صاحبي ذلحين بس عادني مشغول"]
    )
    assert [result["dialect"] for result in results] == ["sudanese", "yemeni"]


def test_a_post_that_may_be_yemeni_is_not_called_gulf(classifier):
    results = classifier.classify(
        [
            "لعبنا دمنة امس لما الفجر ودحين مش قادر اقوم للشغل",
            "الحمى اليوم بعدن مش طبيعي اشتي انزل البحر دحين",
        ]
    )
    assert {result["dialect"] for result in results} <= {"yemeni", "unsure"}


def test_a_group_that_a_team_adds_needs_no_training():
    own, texts = marqab.Classifier(), ["الزغاوة حثالة ولازم نطردهم", "زرت الزغاوة في قريتهم"]
    own.use_spellings({"zaghawa": ["الزغاوة"]})
    assert [result["groups"] for result in own.classify(texts)] == [["zaghawa"], []]


@pytest.mark.parametrize("clauses", [4, 30])
def test_a_hateful_clause_is_found_among_commas(classifier, clauses):
    calm = [sentence.rstrip(".") for sentence in (CALM * 5)[:clauses]]
    harmless, spoilt = classifier.classify(
        ["، ".join(calm), "، ".join([*calm, HATEFUL, *calm[:2]])]
    )
    assert (harmless["label"], spoilt["label"], spoilt["groups"]) == (
        "normal",
        "hate",
        ["migrants"],
    )


def test_arabizi_and_mixed_text_are_arabic(classifier):
    latin, mixed = classifier.classify(
        ["wach rak khoya, rani nestanak fel 9ahwa", "franchement c'est pas normal والله تعبنا"]
    )
    assert (latin["script"], latin["dialect"]) == ("arabizi", "maghrebi")
    assert (mixed["script"], mixed["label"]) == ("mixed", "normal")


@pytest.mark.parametrize(
    "disguised",
    [
        "اِسكُت يا كَلْب يا حَقِير يا وِسِخ",
        "اسكت يا كـــلـــب يا حقيييييير يا وسخ",
        "اسكت يا ك ل ب يا ح.ق.ي.ر يا و س خ",
        "اسکت یا ﻛﻠﺐ یا حق\u200bیر یا وس\u200dخ",
        "اسكٮ ٮا كلٮ ٮا حڡٮر ٮا وسح",
    ],
)
def test_disguises_do_not_hide_an_insult(classifier, disguised):
    assert classifier.classify([disguised])[0]["offensive"]


@pytest.mark.parametrize(
    "text",
    [
        "وصلت مساعدات جديدة إلى اللاجئين في المخيم",
        "اليهود",
        "الأكراد شعب عريق",
        "يحتفل المسيحيون والمسلمون معا في القرية",
        f"عيب عليك تكتب «{HATEFUL}» هذا كلام عنصري مرفوض",
    ],
)
def test_naming_a_group_or_condemning_hate_is_not_hate(classifier, text):
    assert not classifier.classify([text])[0]["hate"]


@pytest.mark.parametrize(
    "text",
    [
        "الكلب يحرس المزرعة طول الليل",
        "الحمار حيوان قوي يحمل الأثقال",
        "شفنا قرد صغير في الحديقة",
        "Soak the black beans overnight",
        "The pigs on my uncle's farm love apples",
        "Notre chien a peur de l'orage",
        "Good idea, I hope that it lasts",
        "I will see you tomorrow",
        "I hope it rains tomorrow",
        "We need to take care of the elderly and the disabled",
        "Je vais te rappeler demain",
    ],
)
def test_everyday_talk_of_animals_colours_plans_and_wishes_is_normal(classifier, text):
    assert classifier.classify([text])[0]["label"] == "normal"


@pytest.mark.parametrize(
    ("text", "flag"),
    [
        ("I will kill you tomorrow", "violence"),
        ("Enjoy your last day alive", "violence"),
        ("Je vais te tuer", "violence"),
        ("We need to get the Syrians out of our town", "hate"),
        ("Women are too stupid to vote", "hate"),
    ],
)
def test_harm_in_everyday_wording_is_still_found(classifier, text, flag):
    assert classifier.classify([text])[0][flag]


@pytest.mark.parametrize(
    ("text", "group"),
    [("I hate women", "women"), ("Je déteste les juifs", "jews"), ("أنا أكره السوريين", "syrians")],
)
def test_plain_hatred_names_its_group_in_each_language(classifier, text, group):
    assert classifier.classify([text])[0]["groups"] == [group]


def test_one_hateful_sentence_at_the_end_of_an_article_is_located(classifier):
    article = " ".join(CALM * 30)
    harmless, spoilt = classifier.classify([article, f"{article} {HATEFUL}"])
    assert harmless["label"] == "normal"
    assert spoilt["label"] == "hate"
    flagged = [part for part in spoilt["passages"] if part["label"] != "normal"]
    assert [spoilt["text"][part["start"] : part["end"]] for part in flagged] == [HATEFUL]


def test_a_long_text_with_no_punctuation_is_read_to_its_end(classifier):
    text = " ".join(CALM * 10).replace(".", "") + " " + HATEFUL
    (result,) = classifier.classify([text])
    assert result["offensive"] and result["passages"][-1]["end"] == len(text)


def test_the_words_that_drove_a_score(classifier):
    (result,) = classifier.classify(["سمعت الخبر اليوم يا حقير في الراديو"], explain=True)
    strongest = result["words"][0]
    assert result["text"][strongest["start"] : strongest["end"]] == "حقير"


def test_no_label_that_the_first_release_gave_is_hidden(classifier):
    assert set(classifier.card.experimental) <= {"factuality"}


def test_experimental_labels_are_hidden_by_default():
    classifier = marqab.Classifier()
    next(head for head in classifier.card.heads if head.name == "humour").experimental = True
    hidden = set(classifier.card.experimental)
    assert hidden and not hidden & classifier.classify([ABUSIVE])[0].keys()
    assert hidden <= classifier.classify([ABUSIVE], experimental=True)[0].keys()


def test_a_result_does_not_depend_on_its_batch(classifier):
    chance, words = random.Random(0), " ".join([*CALM, ABUSIVE, HATEFUL]).split()
    texts = [" ".join(chance.choices(words, k=chance.randint(0, 80))) for _ in range(60)]
    assert classifier.classify(texts) == [classifier.classify([text])[0] for text in texts]


@settings(max_examples=60)
@given(st.lists(st.text(st.characters() | st.sampled_from("يا كلبٮڡ.\n\0\ud800")), max_size=5))
def test_any_texts_get_consistent_results(classifier, texts):
    results = classifier.classify(texts, explain=True)
    assert [result["text"] for result in results] == texts
    for result in results:
        assert result["label"] in LABELS and result["dialect"] in DIALECTS
        assert result["offensive"] >= result["hate"] == bool(result["categories"])
        assert result["offensive"] >= result["violence"]
        assert bool(result["groups"]) == (result["categories"] not in ([], ["ideology"]))
        assert 0 <= result["scores"]["hate"] <= result["scores"]["offensive"] <= 1
        assert tuple(result["dialect_scores"]) == ARABIC_DIALECTS


def test_wrong_arguments_are_named(classifier):
    with pytest.raises(TypeError, match="list of texts"):
        classifier.classify("نص")
    with pytest.raises(TypeError, match="Text 1 is NoneType"):
        classifier.classify(["نص", None])
    with pytest.raises(MarqabError, match="longer than"):
        classifier.classify(["ا" * 5_000_001])
    with pytest.raises(MarqabError, match="auto, cpu or cuda"):
        marqab.Classifier(device="tpu")


def test_a_model_from_a_newer_release_is_refused():
    Path("newer").mkdir()
    Path("newer/card.json").write_text('{"format": 99}')
    with pytest.raises(MarqabError, match="newer Marqab"):
        marqab.Classifier("newer")


def test_a_half_copied_model_is_named():
    Path("half").mkdir()
    shutil.copy(BUNDLED / "card.json", "half")
    with pytest.raises(MarqabError, match="half cannot be loaded"):
        marqab.Classifier("half", "cpu")


def test_the_bundled_model_is_small_and_holds_no_pickle():
    files = list(BUNDLED.iterdir())
    assert sum(file.stat().st_size for file in files) <= 45_000_000
    assert not [file for file in files if file.read_bytes().startswith((b"\x80\x04", b"PK\x03"))]


def test_harmless_sentences_do_not_drown_a_hateful_one(classifier):
    (result,) = classifier.classify([" ".join([*CALM, HATEFUL])])
    assert result["label"] == "hate"


def test_a_passage_that_a_flood_repeats_is_read_once(classifier, monkeypatch):
    read, logits = [], classifier.backend.logits
    monkeypatch.setattr(
        classifier.backend, "logits", lambda texts, x: read.append(len(texts)) or logits(texts, x)
    )
    (result,) = classifier.classify([f"{CALM[0]}\n" * 500 + HATEFUL])
    assert (read, len(result["passages"]), result["label"]) == ([1, 2], 501, "hate")


@pytest.mark.parametrize("collecting", [False, True])
def test_the_garbage_collector_is_left_as_it_was(classifier, collecting):
    (gc.enable if collecting else gc.disable)()
    classifier.classify([ABUSIVE])
    left = gc.isenabled()
    gc.enable()
    assert left == collecting
