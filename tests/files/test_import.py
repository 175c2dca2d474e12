import json
import os

import pytest

from marqab.files.records import FileError, ReadOptions
from marqab.jobs.importing import import_file, preview_file
from marqab.storage.query.filters import Filters
from marqab.storage.query.posts import get_post, iter_posts
from marqab.stream.direct import DirectSink
from marqab.stream.process import Processor
from tests.storage.samples import WordModel


def stored(store):
    return list(iter_posts(store, Filters()))


def test_a_file_adds_only_what_is_new_when_renamed_resaved_or_extended(store, load):
    assert load("a.csv", "text\nنعم صحيح\nنعم صحيح\nلا\n").new == 3
    assert load("b.csv", "النص;ملاحظة\r\nنعم صحيح;\r\nنعم صحيح;\r\nلا;\r\n", "cp1256").new == 0
    longer = load("c.txt", "نعم صحيح\nنعم صحيح\nلا\nنعم صحيح\nربما\n")
    assert (longer.new, longer.stored, longer.dataset) == (2, 3, "a")
    assert load("a.csv", "text\nنعم صحيح\nنعم صحيح\nلا\n").new == 0
    assert len(stored(store)) == 5


@pytest.mark.parametrize("header", ["id,text", "n,text"])
def test_a_file_that_was_sorted_filtered_or_grew_at_the_top_is_the_same_file(store, load, header):
    def table(numbers):
        return f"{header}\n" + "".join(f"{n},تعليق {n}\n" for n in numbers)

    assert load("a.csv", table(range(60))).new == 60
    assert load("sorted.csv", table(range(59, -1, -1))).new == 0
    assert load("filtered.csv", table(range(0, 60, 2))).new == 0
    assert load("newest.csv", table([*range(90, 99), *range(60)])).new == 9
    assert load("other.csv", table(range(55, 80))).dataset == "other"


def test_an_author_is_one_person_however_their_name_was_encoded(load):
    load("a.csv", "text,author\nنعم,أحمد علي\n")
    assert load("b.csv", "text,author\nنعم,ا\u0654حمد\u00a0علي\n").new == 0


def test_an_unused_date_column_is_pointed_out(load):
    assert '"Date of capture"' in load("a.csv", "text,Date of capture\nنعم,2026-01-05\n").notes[0]


def test_undated_row_numbers_beside_a_platform_do_not_overwrite_another_sheet(load):
    def table(word):
        return "id,platform,text\n" + "".join(f"{n},Facebook,{word}\n" for n in range(1, 5))

    load("a.csv", table("نعم"))
    with pytest.raises(FileError, match="--id-column none"):
        load("b.csv", table("لا"))


def test_ids_in_two_spreadsheets_never_collide(store, load):
    load("a.csv", "id,text\n1,نعم\n2,لا\n")
    other = load("a.csv", "id,text\n1,نعم\n2,ربما\n")
    assert (other.new, other.dataset) == (2, "a-2")
    assert '--dataset "a"' in other.notes[0]
    assert load("c.csv", "id,text\n2,كلا\n3,أجل\n", dataset="a").new == 1
    edited = next(post for post in stored(store) if post["text"] == "كلا")
    assert [version["text"] for version in get_post(store, edited["pk"])["versions"]] == ["لا"]


def test_row_numbers_beside_a_platform_do_not_overwrite_another_sheet(load):
    load("a.csv", "id,المنصة,text,date\n1,فيسبوك,نعم,2026-01-05\n2,تويتر,لا,2026-01-05\n")
    second = "id,المنصة,text,date\n1,فيسبوك,أجل,2026-02-05\n2,تويتر,كلا,2026-02-05\n"
    with pytest.raises(FileError, match="--id-column none"):
        load("b.csv", second)
    assert load("b.csv", second, options=ReadOptions(id_column="none")).new == 2


def test_rows_that_share_an_id_are_not_lost(load):
    summary = load("a.csv", "id,text\n1,نعم\n1,لا\n1,لا\n")
    assert (summary.new, summary.stored) == (2, 1)


def test_a_bad_row_is_reported_and_goes_in_once_corrected(load):
    table = "text,date\nنعم,2026-01-05\nلا,{}\n,2026-01-06\nربما,\n"
    first = load("a.csv", table.format("soon"))
    assert (first.new, first.empty, first.rejected) == (2, 1, 1)
    assert first.problems == ['line 3: "soon" is not a date (see --date-column)']
    assert load("a.csv", "text,date\nنعم,2026-01-05\nربما,\n").new == 0
    assert load("a.csv", table.format("2026-01-07")).new == 1


def test_a_file_that_fails_late_stores_nothing_and_an_upload_is_deleted(store, load, tmp_path):
    store.settings.batch_size = 2
    with pytest.raises(FileError, match="--date-order"):
        load("a.csv", "text,date\n" + "نعم,2026-01-05\n" * 9 + "لا,03/04/2026\n", delete=True)
    assert stored(store) == [] and not (tmp_path / "a.csv").exists()


def test_an_interrupted_import_is_finished_by_running_it_again(store, load, save):
    store.settings.batch_size, content = 2, "text\n" + "نعم\n" * 20

    def interrupt(done, total):
        assert total == 20
        if done:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        load("a.csv", content, progress=interrupt)
    again = load("a.csv", content)
    assert again.new > 0 < again.stored and len(stored(store)) == 20


def test_an_older_file_does_not_undo_an_edit(store, save):
    sink = DirectSink(Processor(store, WordModel()))
    for name, text, age in (("new.csv", "بعد", 2e8), ("old.csv", "قبل", 1e8)):
        path = save(name, f"id,text\n5,{text}\n")
        os.utime(path, (age, age))
        import_file(store, sink, path, ReadOptions(platform="x"))
    assert [post["text"] for post in stored(store)] == ["بعد"]


def test_no_name_reaches_the_store(store, load):
    load(
        "a.csv",
        "id,text,author,url\n"
        "5,نعم @some_handle,Fixture Person,https://x.com/some_handle/status/5\n"
        "6,Fixture Person لا,Other Fixture,https://www.facebook.com/some_handle/posts/9\n",
        watch="cases",
    )
    posts = stored(store)
    assert [post["text"] for post in posts] == ["نعم @user", "@user لا"]
    assert all(post["author"] and post["watches"] == ["cases"] for post in posts)
    assert not any(word in str(posts).lower() for word in ("fixture", "some_handle"))


def test_a_preview_shows_the_rows_or_the_option_to_set(save):
    path = save("a.csv", "a,b\n1,نعم\n")
    unclear = preview_file(path)
    assert (unclear.option, unclear.columns) == ("text_column", ["a", "b"])
    assert preview_file(path, ReadOptions(text_column="b")).rows[0]["text"] == "نعم"


def test_through_kafka_each_row_is_counted_once(kafka, cli, save):
    path = save("a.csv", "id,text\n1,نعم\n1,نعم\n2,لا\n")
    assert "2 new, 1 already stored" in cli("import", path).stdout


def test_the_command_goes_on_past_a_bad_file_and_then_fails(cli, save):
    done = cli("import", "missing.csv", save("a.csv", "text\nصباح الخير\n"), check=False)
    assert done.returncode == 1 and "missing.csv: there is no such file" in done.stderr
    assert "1 new, 0 already stored, 0 empty, 0 rejected" in done.stdout
    piped = cli("import", "-", "--format", "json", input='{"text": "صباح الخير"}\n')
    assert json.loads(piped.stdout)[0]["stored"] == 1
    assert cli("import", save("b.csv", "text,date\nلا,soon\n"), check=False).returncode == 1
