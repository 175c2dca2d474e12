import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from marqab.errors import MarqabError, NotFoundError
from marqab.jobs.caveats import caveats
from marqab.jobs.rates import RateReport
from marqab.jobs.rescore import apply_spellings
from marqab.storage import groups
from marqab.storage.query import listing, subjects
from marqab.storage.query.filters import Filters
from marqab.storage.query.listing import list_posts
from marqab.storage.query.posts import iter_posts
from marqab.storage.query.queries import MOST_DEPTH, AllOf, Not, parse_query, required
from marqab.storage.query.rates import rates, totals
from marqab.storage.query.search_plans import SearchPlan
from marqab.storage.query.words import Phrase, fold_words
from marqab.storage.write.mentions import Mentions
from marqab.storage.write.writing import clear_posts
from marqab.stream.process import Processor
from tests.storage.samples import at, post, put

TEXTS = {
    "hamza": "أَهْلاً بالإنتخـــابات",
    "article": "حقوق اللاجئين في الوطن",
    "and": "ولاجئين آخرون",
    "for": "مساعدات للاجئين",
    "father": "جاء الوالد",
    "sea": "بحر واسع",
    "latin": "Vote NOW, café! #لبنان_ينتفض🌹",
    "egypt": "تحية لمصر وبمصر",
    "party": "يقولون لحزب اللللله",
    "official": "المسئول بعيد",
    "stretched": "يا مصرر يا مسؤوووول",
    "odd": "100% a_b OR (x*) 'q'",
}
FINDS = {
    "اهلا انتخابات": {"hamza"},
    "لاجئين": {"article", "and", "for"},
    "اللاجئين": {"article", "and", "for"},
    "للاجئين": {"article", "and", "for"},
    "لاجئين -حقوق": {"and", "for"},
    "وطن": {"article"},
    "والد": {"father"},
    "حر": set(),
    "لاجئ": set(),
    '"حقوق اللاجئين"': {"article"},
    '"اللاجئين حقوق"': set(),
    "cafe vote": {"latin"},
    "#لبنان_ينتفض": {"latin"},
    "🌹": {"latin"},
    "١٠٠ or": {"odd"},
    "NEAR(x* '": set(),
    '"': set(),
    "-لاجئين -vote -بحر -100 -مصر": {"hamza", "father", "party", "official"},
    "مصر": {"egypt", "stretched"},
    '"حزب الله"': {"party"},
    "مسؤول": {"official", "stretched"},
    "مسئول -مصر": {"official"},
    "عيد": set(),
    "بحر OR vote": {"sea", "latin"},
    "بحر أو والد | مصر تحية": {"sea", "father", "egypt"},
    "(حقوق OR مساعدات) لاجئين": {"article", "for"},
    'لاجئين -(حقوق OR "مساعدات للاجئين")': {"and"},
    "(بحر OR -لاجئين) NOT (مصر OR مسؤول OR حزب OR 100 OR cafe": {"sea", "hamza", "father"},
    "OR بحر) OR": {"sea"},
}


def test_search_sees_through_spelling_and_prefixes(store):
    put(store, *(post(id, text) for id, text in TEXTS.items()))

    for query, expected in FINDS.items():
        filters = Filters(search=query)
        # A short list is read through, and an export goes by the index.
        assert {found["id"] for found in list_posts(store, filters).posts} == expected, query
        assert {found["id"] for found in iter_posts(store, filters)} == expected, query


@pytest.mark.parametrize(
    ("spelling", "mentions", "others"),
    [
        ("مصر", "وكمصر فلمصر فبمصر ويامصر", "مصري"),
        ("لاجئين", "لاجءين بهاللاجئين وكاللاجئين فللاجئين", "لاجئ"),
        ("رءيس", "للرئيس", "رويس"),
        ("ألمانيا", "لألمانيا بألمانيا", "ألماني"),
        ("إلحاد", "الإلحاد للإلحاد", "الاتحاد"),
        ("نصر الله", "لنصرالله", "نصر"),
        ("عبدالرحمن", "#عبد_الرحمن", "الرحمن"),
        ("والله", "فوالله", "و_الله"),
    ],
)
def test_a_spelling_is_found_however_it_is_joined(spelling, mentions, others):
    found = Mentions(((spelling, ()),)).find
    assert all(map(found, fold_words(mentions.split())))
    assert not any(map(found, fold_words(others.split())))


@pytest.mark.parametrize(
    "plan",
    [
        SearchPlan(),
        SearchPlan(reads=6),
        SearchPlan(reads=99),
        SearchPlan(stretch=25),
        SearchPlan(stretch=99),
    ],
    ids=str,
)
def test_a_search_gives_the_same_pages_whichever_way_it_goes(store, monkeypatch, plan):
    def planned(connection, filters, dated, limit):
        return plan if dated else plan._replace(stretch=0)

    monkeypatch.setattr(listing, "_READS_AT_ONCE", 3)
    monkeypatch.setattr(listing, "plan_search", planned)
    times = [None] * 15 + [at(n // 4) for n in range(35)]
    put(store, *(post(n, "rare" * (n % 10 == 0), created_at=t) for n, t in enumerate(times)))

    pages = [list_posts(store, Filters(search="rare"), limit=2)]
    while pages[-1].next:
        pages.append(list_posts(store, Filters(search="rare"), pages[-1].next, limit=2))

    ids = [[found["id"] for found in page.posts] for page in pages]
    assert ids == [["40", "30"], ["20", "10"], ["0"]]


def test_any_label_filters(store):
    put(store, post(1), label="hate", target="group", emotions=["anger"], sarcasm=True)
    put(store, post(2), label="hate", categories=["ethnicity"], target="individual")

    def ids(**filters):
        return [found["id"] for found in list_posts(store, Filters(**filters)).posts]

    for label in ("target:group", "emotions:anger", "sarcasm"):
        assert ids(labels=(label,)) == ["1"]
    assert ids(categories=("ethnicity",)) == ["2"]
    assert ids(labels=("identity",)) == ["2", "1"]
    by_category = {row["category"]: row["hate"] for row in rates(store, Filters(), "category")}
    assert (by_category["religion"], by_category["ethnicity"]) == (1, 1)


def test_a_teams_own_label_filters_and_a_slip_is_refused(store, cli):
    put(store, post(1), rumour=True, stance="for")
    put(store, post(2), rumour=False, stance="against")
    for label in ("rumour", "stance:for"):
        assert cli("export", "--label", label, "--format", "jsonl").stdout.count("\n") == 1
    for label in ("rumor", "stance:fro", "target:grp"):
        assert "not a label" in cli("export", "--label", label, check=False).stderr


def mentions(store):
    return {row["subject"]: row["posts"] for row in rates(store, Filters(), "subject")}


def test_subjects_apply_to_stored_posts_and_new_ones(store, processor):
    processor.process([post(id, text) for id, text in TEXTS.items()])

    subjects.save_subject(store, "Refugees", ["لاجئين", "Syrian refugees"])
    assert mentions(store) == {"Refugees": 3}
    processor.process([post(1, "SYRIAN refugees"), post(2, "Syrian people")])
    assert mentions(store) == {"Refugees": 4}
    subjects.save_subject(store, "Refugees", ["Syrian refugees"])
    processor.process([post(3, "the refugees")])
    assert mentions(store) == {"Refugees": 2}
    subjects.save_subject(store, "Refugees", ["لاجئين"], replace=False)
    assert mentions(store) == {"Refugees": 5}
    subjects.remove_subject(store, "Refugees")
    assert mentions(store) == {}
    with pytest.raises(NotFoundError):
        subjects.remove_subject(store, "Refugees")


def test_applying_subjects_can_wait_and_keeps_the_mentions_of_cleared_posts(store, processor):
    processor.process([post(1, "port"), post(2, "port")])
    subjects.save_subject(store, "Port", [], apply=False)
    assert mentions(store) == {}
    assert "not all been matched to Port" in caveats(store, Filters(), ["subject"])[0]

    subjects.apply_subjects(store)
    with store.write() as connection:
        clear_posts(connection, [1])
    assert caveats(store, Filters(subjects=("Port",))) == []
    assert "retention has cleared: 1." in caveats(store, Filters(search="port"))[0]
    assert totals(store, Filters(search="-port"))["posts"] == 0
    subjects.save_subject(store, "Port", ["port", "harbour"])
    assert mentions(store) == {"Port": 2}
    assert "could not be searched for it: 1." in caveats(store, Filters(), ["subject"])[0]
    assert RateReport(store, Filters()).by("subject")[0]["partial"]
    assert caveats(store, Filters(since=at(days=2)), ["subject"]) == []


def test_a_teams_spelling_names_its_group_in_stored_posts_and_new_ones(sqlite_store):
    store, text = (
        sqlite_store,
        "اطردوا الزبرقان الكلاب الأنجاس من بلدنا، شعب حقير قذر لا يستحق الحياة",
    )
    processor = Processor(store)
    processor.process([post(1, text)])

    groups.save_group(store, "zibriqan", {"en": "Zibriqan"}, ["الزبرقان"])
    assert "partial" in caveats(store, Filters(), ["group"])[0]
    processor.process([post(2, f"{text}!")])
    assert apply_spellings(store, processor.classifier) == 2

    assert {r["group"]: r["identity"] for r in rates(store, Filters(), "group")} == {"zibriqan": 2}
    assert groups.group_names(store, "en")["zibriqan"] == "Zibriqan"
    groups.reset_group(store, "zibriqan")
    apply_spellings(store, processor.classifier)
    assert totals(store, Filters(groups=("zibriqan",)))["hate"] == 0


@given(st.lists(st.sampled_from(["a", "b", "OR", "-", "(", ")", '"', " ", " ", "|"]), max_size=12))
def test_the_index_is_asked_for_no_less_than_a_search_finds(pieces):
    def holds(query, words):
        if isinstance(query, Phrase):
            return any(needle in words for needle in query.needles)
        if isinstance(query, Not):
            return not holds(query.part, words)
        return (all if isinstance(query, AllOf) else any)(holds(p, words) for p in query.parts)

    assume(pieces.count("(") <= MOST_DEPTH)
    if needed := required(query := parse_query("".join(pieces))):
        for words in (" a ", " b ", " a b ", " b a ", " c "):
            assert holds(needed, words) or not holds(query, words)


def test_a_spelling_needs_a_word(sqlite_store):
    with pytest.raises(MarqabError, match="needs a word"):
        subjects.save_subject(sqlite_store, "Nothing", ["?!"])
