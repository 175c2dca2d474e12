"""A file imported again, in part or with other options, counts once, and can be undone."""

import json
import os
import random

import pytest

from marqab.files.records import FileError, ReadOptions
from marqab.jobs import datasets
from marqab.jobs.erasing import forget
from marqab.jobs.importing import Summary
from marqab.jobs.watches import add_watch
from marqab.post import now
from marqab.storage.query.filters import Filters
from marqab.storage.query.posts import iter_posts
from marqab.storage.query.rates import rates, totals
from marqab.storage.review.incidents import mark_incident
from marqab.storage.store import set_state
from marqab.storage.write.imports import imports
from marqab.storage.write.recount import check_rollups
from tests.files.test_export import exported
from tests.storage.samples import post, put


def stored(store):
    return sorted(iter_posts(store, Filters()), key=lambda post: post["text"])


def sheet(numbers, ids=None, date="2026-01-{:02} 10:15"):
    """`ids` is the first row's number, or None for no ids."""
    rows = ((place + (ids or 0), f"نص {n},{date.format(n)}") for place, n in enumerate(numbers))
    lines = [f"{id},{row}" if ids else row for id, row in rows]
    return "\n".join(["id,text,date" if ids else "text,date", *lines])


@pytest.mark.parametrize("rounded", ["10:15:42.123", "10:15:42", "10:15"])
def test_a_rounded_time_corrects_nothing(sqlite_store, load_into, rounded):
    load, row = load_into(sqlite_store), "platform,id,text,date\nx,17,نص,2026-01-05 {}"
    load("a.csv", row.format("10:15:42.123456"))
    assert load("b.csv", row.format(rounded)).redated == 0
    assert stored(sqlite_store)[0]["created_at"].microsecond == 123456
    assert load("c.csv", row.format("10:16:00.5")).redated == 1


def test_a_file_that_adds_nothing_is_not_said_to_count_again(sqlite_store, load_into):
    load = load_into(sqlite_store)
    load("a.csv", sheet(range(1, 6)))
    summary = load("export.csv", exported(sqlite_store, "csv"))
    assert summary.new == 0 and "counted as new" not in str(summary.notes)


@pytest.mark.parametrize("start", ["n,", "id,", "id,platform,"])
def test_corrected_options_correct_the_dates(store, load, save, start):
    own = "{},x," if "platform" in start else "{},"
    rows = [f"{own.format(n)}{text},03/04/2026 10:00,2026-02-01" for n, text in enumerate("ننل")]
    content = "\n".join([f"{start}text,date,written", *rows])
    assert load("a.csv", content, options=ReadOptions(date_order="day-first")).new == 3
    for options, date in [
        ({"date_order": "month-first"}, "2026-03-04 10:00"),
        ({"date_order": "month-first", "timezone": "Asia/Beirut"}, "2026-03-04 08:00"),
        ({"date_column": "none"}, "None"),
        ({"date_column": "written"}, "2026-02-01 00:00"),
    ]:
        os.utime(path := save("copy.csv", content), (1e9, 1e9))
        summary = load(path, options=ReadOptions(**options))
        assert (summary.new, summary.stored, summary.redated) == (0, 3, 3)
        assert [str(post["created_at"])[:16] for post in stored(store)] == [date] * 3
    assert [row["posts"] for row in rates(store, Filters(), "day")] == [3]
    assert [len(each.imports) for each in datasets.list_datasets(store)] == [1]


def as_first_released(store):
    """Its imports left no records."""
    with store.write() as connection:
        connection.execute(imports.delete())
        set_state(connection, "older_datasets_recorded", None)


@pytest.mark.parametrize("ids", [None, 1])
def test_the_first_releases_datasets_are_known_under_any_name(store, load, ids):
    load("a.csv", sheet([2, 3, 4], ids))
    load("b.csv", sheet([12, 13, 14], ids))
    as_first_released(store)
    copy = load("copy.csv", sheet([2, 3, 4], ids), options=ReadOptions(timezone="Asia/Beirut"))
    assert (copy.new, copy.redated, copy.dataset) == (0, 3, "a")
    assert load("longer.csv", sheet([11, 12, 13, 14], ids)).new == 1
    assert len(stored(store)) == 7


def test_a_text_corrected_in_a_sheet_with_no_ids_is_an_edit(sqlite_store, load_into, save):
    load, content = load_into(sqlite_store), sheet(range(1, 13))
    os.utime(path := save("a.csv", content), (1e9, 1e9))
    load(path)
    assert load("a.csv", content.replace("نص 5,", "أول,")).new == 0
    assert (len(stored(sqlite_store)), stored(sqlite_store)[0]["text"]) == (12, "أول")


def test_a_platform_given_later_does_not_count_a_file_again(sqlite_store, load_into):
    load, content = load_into(sqlite_store), sheet([1, 2, 3], 1790000000000000111)
    load("a.csv", content)
    for _ in range(2):
        again = load("a.csv", content, options=ReadOptions(platform="x"))
        assert again.new == 0 and "stay as they were stored" in again.notes[0]
    datasets.remove_dataset(sqlite_store, "a")
    assert load("a.csv", content, options=ReadOptions(platform="x")).platforms == ["x"]


def test_undoing_takes_back_only_the_watches_that_no_one_else_gave(store, load):
    def watches():
        return [post["watches"] for post in stored(store)]

    put(store, post(1, "أ", watches=("news",)), post(2, "ب"), post(3, "ج"))
    rows = "id,platform,text\n1,x,أ\n2,x,ب\n3,x,ج\n"
    load("a.csv", rows, watch="news")
    load("a.csv", rows, watch="typo")
    load("b.csv", "id,platform,text\n3,x,ج\n4,x,د\n", watch="news", dataset="b")
    datasets.remove_dataset(store, "a")
    assert watches() == [["news"], [], ["news"], ["news"]]
    datasets.remove_dataset(store, "b")
    assert watches() == [["news"], [], []]
    assert check_rollups(store).wrong == 0


@pytest.mark.parametrize("recorded", [True, False])
def test_dates_corrected_in_the_file_itself(sqlite_store, load_into, recorded):
    load = load_into(sqlite_store)
    load("a.csv", sheet([1, 2, 3]))
    if not recorded:
        as_first_released(sqlite_store)
    assert load("a.csv", sheet([1, 2, 3], date="2026-02-{:02} 10:15")).redated == 3
    other = load("march.csv", sheet([1, 2, 3], date="2026-03-{:02} 10:15"))
    assert other.new == 3 and 'dataset "a"' in other.notes[0]
    assert datasets.remove_dataset(sqlite_store, "a").removed == 3


@pytest.mark.parametrize("ids", [None, 1])
@pytest.mark.parametrize("date", ["2026-01-{:02} 10:15", ""])
def test_a_row_added_at_the_top_and_overlapping_weeks_count_once(
    sqlite_store, load_into, ids, date
):
    load = load_into(sqlite_store)
    load("week1.csv", sheet([2, 3], ids, date))
    assert load("week1.csv", sheet([1, 2, 3], ids, date)).new == 1
    assert load("week1.csv", sheet(range(1, 9), ids, date)).new == 5
    assert load("week2.csv", sheet(range(6, 14), ids, date)).new == 5
    assert load("week2.csv", sheet(range(6, 14), ids, date)).new == 0
    assert {post["text"] for post in stored(sqlite_store)} == {f"نص {n}" for n in range(1, 14)}
    undone = datasets.remove_dataset(sqlite_store, "week1")
    assert (undone.removed, undone.left) == (5, 3)
    assert [(each.name, each.posts) for each in datasets.list_datasets(sqlite_store)] == [
        ("week2", 8)
    ]
    assert datasets.remove_dataset(sqlite_store, "week2").removed == 8


def test_one_shared_row_counts_once_if_it_has_a_time_and_else_is_pointed_out(
    sqlite_store, load_into
):
    load = load_into(sqlite_store)
    load("a.csv", sheet([1, 2, 3]))
    assert load("b.csv", sheet([3, 4, 5])).new == 2
    load("c.csv", sheet([6, 7, 8], date=""))
    unsure = load("d.csv", sheet([8, 9, 10], date=""))
    assert unsure.new == 3 and 'dataset "c"' in unsure.notes[0]


def test_equal_texts_by_other_authors_or_with_other_ids_are_other_posts(sqlite_store, load_into):
    load = load_into(sqlite_store)
    for name, header, starts in [("a", "author", "abc"), ("b", "id", ["11", "12", "13"])]:
        for copy in ("", "0"):
            rows = (
                f"{copy and 7}{start},{name} {n},2026-01-05 10:15" for n, start in enumerate(starts)
            )
            assert load(f"{name}{copy}.csv", "\n".join([f"{header},text,date", *rows])).new == 3


def test_an_erased_post_does_not_return_under_another_date(store, load):
    load("a.csv", sheet([1, 2]))
    gone = stored(store)[0]
    forget(store, [(gone["platform"], gone["id"])])
    again = load("a.csv", sheet([1, 2]), options=ReadOptions(timezone="Asia/Beirut"))
    assert (again.new, again.forgotten, len(stored(store))) == (0, 1, 1)


def test_undoing_leaves_what_came_from_elsewhere_and_allows_a_new_import(store, load):
    put(store, post(1, "قبل"))
    content = "id,platform,text\n1,x,قبل\n2,x,بعد\n3,x,حادثة\n4,x,وحده\n"
    summary = load("a.csv", content)
    put(store, post(2, "بعد", captured_at=now()))
    mark_incident(store, "x", "3")
    undone = datasets.remove_dataset(store, summary.dataset, summary.number)
    assert (undone.removed, undone.left, totals(store, Filters())["posts"]) == (1, 2, 3)
    assert datasets.list_datasets(store) == []
    again = load("a.csv", content)
    assert (again.new, again.dataset) == (1, "a")


def test_an_interrupted_import_says_what_it_kept_and_can_be_undone(store, load):
    store.settings.batch_size, summary = 2, Summary("a.csv")

    def interrupt(done, total):
        if done:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        load("a.csv", sheet(range(1, 21)), progress=interrupt, summary=summary)
    assert 0 < summary.new == len(stored(store)) < 20
    assert not datasets.list_datasets(store)[0].imports[0].finished
    assert datasets.remove_dataset(store, "dataset:a", summary.number).removed == summary.new


def test_rows_go_under_their_pages_and_keep_only_the_chosen_columns(store, load):
    add_watch(store, store.settings, "https://www.facebook.com/DailyNews", "News")
    content = (
        "text,author,page,Region,party\n"
        "أ,Nadia,news,Beirut,A\nب,Sami,facebook.com/dailynews/,beirut ,A\nج,Sami,صفحة,,B\n"
    )
    assert load("a.csv", content).new == 3
    assert (
        load("a.csv", content, options=ReadOptions(watch_column="page", keep=("region",))).new == 0
    )
    assert [(post["watches"], post["kept"]) for post in stored(store)] == [
        *[(["News"], {"region": "Beirut"})] * 2,
        (["صفحة"], {}),
    ]
    load("later.csv", "text,Region\nتصبحون على خير,BEIRUT\n", options=ReadOptions(keep=("Region",)))
    assert [post["kept"] for post in stored(store)].count({"region": "Beirut"}) == 3
    with pytest.raises(FileError, match="writers"):
        load("a.csv", content, options=ReadOptions(keep=("author",)))
    many = "text,code\n" + "".join(f"نص,c{n}\n" for n in range(1001))
    with pytest.raises(FileError, match="different values"):
        load("b.csv", many, options=ReadOptions(keep=("code",)))


def test_the_commands_keep_columns_and_list_and_remove_datasets(cli, save):
    path = save("a.csv", "Report\ntext,page,region\nصباح الخير,p,r\n")
    cli("import", path, "--header-row", "2", "--watch-column", "page", "--keep", "region")
    (listed,) = json.loads(cli("dataset", "list", "--format", "json").stdout)
    assert (listed["name"], listed["posts"]) == ("a", 1)
    assert "Posts removed: 1." in cli("dataset", "remove", "a").stdout


@pytest.mark.parametrize("seed", [0, 1, 2, 22])
def test_any_overlapping_cuts_of_one_sheet_store_each_row_once(sqlite_store, load_into, seed):
    chance, load, seen = random.Random(seed), load_into(sqlite_store), set()
    # Few texts, so that many rows differ only by their time.
    rows = [f"نص {chance.randrange(6)},2026-01-05 10:{minute:02}" for minute in range(1, 40)]
    for _ in range(6):
        start = chance.randrange(len(rows))
        cut = rows[start : start + chance.randint(1, 25)][:: chance.choice([1, -1])]
        lines = [f"{number},{row}" for number, row in enumerate(cut, 1)]
        content = "\n".join([f"{chance.choice(['id', 'n'])},text,date", *lines])
        assert load(f"{chance.choice('ab')}.csv", content).new == len(set(cut) - seen)
        seen.update(cut)
    assert {f"{p['text']},{p['created_at']:%F %R}" for p in stored(sqlite_store)} == seen
    for dataset in datasets.list_datasets(sqlite_store):
        datasets.remove_dataset(sqlite_store, dataset.name)
    assert stored(sqlite_store) == []
