import json

import httplib2
import httpx
import openai
import pytest
from googleapiclient import discovery
from googleapiclient.errors import HttpError

INSULT = "يا كلب يا حقير يا ابن الكلب تفو عليك"
GREETING = "صباح الخير يا جماعة، أتمنى لكم يوما سعيدا 🌷."
ENGLISH = "The committee will meet again on Tuesday to discuss the budget for next year."
FRENCH = "La commission se réunira de nouveau mardi pour discuter du budget de l'an prochain."
RUSSIAN = "Комитет снова соберётся во вторник, чтобы обсудить бюджет на следующий год."
ATTRIBUTES = ("TOXICITY", "IDENTITY_ATTACK", "INSULT", "PROFANITY", "THREAT")


@pytest.fixture
def analyze(site):
    service = discovery.build(
        "commentanalyzer",
        "v1alpha1",
        developerKey=site.token("classify"),
        discoveryServiceUrl=f"{site.url}/$discovery/rest?version=v1alpha1",
        static_discovery=False,
        http=httplib2.Http(proxy_info=None),
    )

    def call(text, attributes=ATTRIBUTES, **more):
        wanted = {name: {} for name in attributes}
        body = {"comment": {"text": text}, "requestedAttributes": wanted, **more}
        return service.comments().analyze(body=body).execute()

    with service:
        yield call


def moderations(site, key):
    http = httpx.Client(trust_env=False)
    return openai.OpenAI(base_url=f"{site.url}/v1", api_key=key, http_client=http).moderations


def test_perspective_gives_the_models_own_scores(analyze, classifier):
    answer = analyze(INSULT, languages=["ar"], clientToken="t-1", doNotStore=True)
    own = classifier.classify([INSULT])[0]["scores"]
    scores = {k: v["summaryScore"]["value"] for k, v in answer["attributeScores"].items()}
    assert scores == {
        "TOXICITY": own["offensive"],
        "INSULT": own["offensive"],
        "IDENTITY_ATTACK": own.get("identity_hate", own["hate"]),
        "PROFANITY": own["vulgar"],
        "THREAT": own["violence"],
    }
    assert (answer["languages"], answer["clientToken"]) == (["ar"], "t-1")


def test_perspective_takes_every_language_that_is_assessed(analyze):
    for code in ("fr", "en-GB"):
        answer = analyze(INSULT, languages=[code])
        assert (answer["languages"], answer["detectedLanguages"]) == ([code], ["ar"])
    for code, text in (("fr", FRENCH), ("en", ENGLISH)):
        answer = analyze(text)
        assert answer["languages"] == answer["detectedLanguages"] == [code]
        assert set(answer["attributeScores"]) == set(ATTRIBUTES)


def test_perspective_spans_are_sentences_counted_in_utf16(analyze):
    text = f"{GREETING} {INSULT}"
    spans = analyze(text, spanAnnotations=True)["attributeScores"]["TOXICITY"]["spanScores"]
    units = text.encode("utf-16-le")
    found = [units[2 * span["begin"] : 2 * span["end"]].decode("utf-16-le") for span in spans]
    assert found == [GREETING, INSULT]
    assert spans[0]["score"]["value"] < 0.5 < spans[1]["score"]["value"]


def test_perspective_leaves_out_low_scores_and_dropped_attributes(analyze):
    high = {"TOXICITY": {"scoreThreshold": 0.9}}
    assert "attributeScores" not in analyze(GREETING, requestedAttributes=high)
    dropped = analyze(INSULT, ["FLIRTATION", "THREAT"], dropUnsupportedAttributes=True)
    assert list(dropped["attributeScores"]) == ["THREAT"]


def test_perspective_refuses_in_its_own_shapes(analyze):
    refusals = [
        ("COMMENT_EMPTY", "", ATTRIBUTES, {}),
        ("COMMENT_TOO_LONG", "ا" * 200_001, ATTRIBUTES, {}),
        ("NO_REQUESTED_ATTRIBUTES", INSULT, (), {}),
        ("INVALID_REQUEST", INSULT, ["SEVERE_TOXICITY"], {}),
        ("LANGUAGE_NOT_SUPPORTED_BY_ATTRIBUTE", INSULT, ATTRIBUTES, {"languages": ["de"]}),
        ("LANGUAGE_NOT_SUPPORTED_BY_ATTRIBUTE", RUSSIAN, ATTRIBUTES, {}),
    ]
    for kind, text, attributes, more in refusals:
        with pytest.raises(HttpError) as refused:
            analyze(text, attributes, **more)
        error = json.loads(refused.value.content)["error"]
        assert (error["code"], error["status"]) == (400, "INVALID_ARGUMENT")
        assert error["details"][0]["errorType"] == kind


def test_perspective_needs_a_key(site):
    refused = site.client(None).post("/v1alpha1/comments:analyze?key=wrong", json={})
    assert refused.json()["error"]["status"] == "UNAUTHENTICATED"


def test_openai_flags_the_insult_and_invents_no_score(site, classifier):
    client = moderations(site, site.token("classify"))
    answer = client.create(model="omni-moderation-latest", input=[INSULT, GREETING, "🙂"])
    insult, greeting, wordless = answer.results
    assert (insult.flagged, insult.categories.harassment, greeting.flagged) == (True, True, False)
    own = classifier.classify([INSULT])[0]
    assert (answer.model, insult.category_scores.harassment) == (
        own["model"],
        own["scores"]["offensive"],
    )
    for result in answer.results:
        type(result).model_validate(result.to_dict())
    judged = insult.category_applied_input_types
    assert (judged.hate, judged.sexual, insult.category_scores.sexual) == (["text"], [], 0)
    assert (wordless.label, wordless.category_applied_input_types.hate) == ("unassessed", [])
    parts = [{"type": "text", "text": GREETING}, {"type": "text", "text": INSULT}]
    assert len(client.create(input=parts).results) == len(client.create(input=INSULT).results) == 1


def test_openai_raises_its_own_errors(site):
    with pytest.raises(openai.AuthenticationError) as refused:
        moderations(site, "sk-wrong").create(input=INSULT)
    assert refused.value.code == "invalid_api_key"
    with pytest.raises(openai.PermissionDeniedError):
        moderations(site, site.token("read")).create(input=INSULT)
    for bad in ([], [{"type": "image_url", "image_url": {"url": "data:image/png;base64,"}}]):
        with pytest.raises(openai.BadRequestError):
            moderations(site, site.token("classify")).create(input=bad)
