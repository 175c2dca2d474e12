import json
from datetime import UTC, datetime

import pytest
import regex

from marqab.files.fields.layouts import unescape_x
from marqab.files.records import FileError
from marqab.jobs.importing import import_file
from marqab.storage.query.filters import Filters
from marqab.storage.query.posts import iter_posts
from marqab.stream.direct import DirectSink
from marqab.stream.process import Processor
from tests.storage.samples import WordModel

COUNTS = ("posts", "distinct_comments", "to_collect", "distinct_tweets", "articles")
LISTS = ("items", "post_items", "comment_items", "sample")


def test_every_capture_imports_to_what_its_index_expects(shared, sqlite_store):
    sink = DirectSink(Processor(sqlite_store, WordModel()))
    for entry in json.loads((shared / "captures/index.json").read_bytes())["files"]:
        name, expected = entry["file"], entry["expected"]
        arguments = sqlite_store, sink, shared / "captures" / name
        if codes := expected.get("error_codes"):
            with pytest.raises(FileError, match=str(codes[0])):
                import_file(*arguments)
            continue
        summary = import_file(*arguments, watch=name)
        posts = list(iter_posts(sqlite_store, Filters(watches=(name,))))
        if "rows" in expected:
            assert summary.rows == expected["rows"], name
            with_text = sum(bool(item["text_start"]) for item in expected.get("sample", ()))
            assert len(posts) == expected.get("with_text", with_text), name
        else:
            assert len(posts) == sum(expected.get(count, 0) for count in COUNTS), name
        assert all(passage in posts[0]["text"] for passage in expected.get("body_contains", ()))
        for item in (item for key in LISTS for item in expected.get(key, ())):
            check_item(item, {post["id"]: post for post in posts}, name)
        assert import_file(*arguments).new == 0, name


def check_item(item, posts, name):
    if item.get("role") in ("promoted", "recommended"):
        assert item["id"] not in posts, name
        return
    start = unescape_x(item["text_start"] or "").strip()
    if "apify" in name:
        # The index has Apify's spelling of each id, and the store has Facebook's.
        assert any(starts_as(post["text"], start) for post in posts.values()), (name, item["id"])
        return
    post = posts[item["id"]]
    assert starts_as(post["text"], start), (name, item["id"])
    assert post["parent_id"] == (item.get("parent_id") or post["parent_id"]), name
    thread = item.get("post_id") or item.get("conversation_id")
    assert post["thread_id"] == (thread or post["thread_id"]), name
    if item.get("created"):
        assert post["created_at"] == datetime.fromtimestamp(item["created"], UTC), name
    if handle := item.get("handle"):
        assert f"@{handle}" not in post["text"] and handle not in post["url"], name


def starts_as(text, start):
    """Whether the stored text begins so, if each @user in it stands for a name."""
    pattern = ".+?".join(map(regex.escape, text.split("@user")))
    return regex.fullmatch(pattern, start, regex.DOTALL, partial=True) is not None
