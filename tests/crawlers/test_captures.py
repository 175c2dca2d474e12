"""The parsers on real captures, against results worked out by another program."""

import json
from datetime import datetime

import pytest

from marqab.crawlers.news.parser import parse_article
from marqab.crawlers.outcomes import PlatformError
from marqab.crawlers.payloads import detect_platform, parse_payload
from marqab.crawlers.registry import PAYLOADS
from marqab.crawlers.shapes import count_at, documents


@pytest.fixture
def captures(shared):
    def of(folder):
        index = json.loads((shared / "captures/index.json").read_text("utf-8"))
        files = [entry for entry in index["files"] if entry["file"].startswith(f"{folder}/")]
        assert files
        for entry in files:
            yield (shared / "captures" / entry["file"]).read_text("utf-8"), entry["expected"]

    return of


def test_facebook_captures(captures):
    for body, expected in captures("facebook"):
        found = {capture.id: capture for capture in parse_payload(body)}
        assert len(found) == expected["posts"] + expected["distinct_comments"]
        for item in expected["post_items"]:
            post = found[item["id"]]
            assert post.text.startswith(item["text_start"])
            assert post.replies == item["comment_total"]
            assert post.author_id
            assert post.created_at.timestamp() == item.get("created", post.created_at.timestamp())
            assert post.reactions == item.get("reactions", post.reactions)
        for item in expected["comment_items"]:
            comment = found[item["id"]]
            assert comment.text.startswith(item["text_start"])
            assert comment.thread_id == item["post_id"]
            assert comment.parent_id == (item["parent_id"] or item["post_id"])
            assert comment.created_at.timestamp() == item["created"]
            assert comment.replies == item["replies_total"]
            assert comment.reactions == int(item["reactions"])


def test_x_captures(captures):
    for body, expected in captures("x"):
        assert detect_platform(body) == "x"
        if expected["error_codes"]:
            with pytest.raises(PlatformError, match=f"error {expected['error_codes'][0]}"):
                parse_payload(body)
            continue
        page = PAYLOADS["x"].parse(documents(body))
        assert len(parse_payload(body)) == expected["to_collect"]
        assert [[cursor.kind, cursor.label] for cursor in page.cursors] == expected["cursors"]
        assert page.tombstones == expected["tombstones"]
        wanted = [item for item in expected["items"] if item["id"] in page.captures]
        assert len(wanted) == expected["to_collect"]
        for item in wanted:
            post = page.captures[item["id"]]
            assert post.text.startswith(item["text_start"])
            assert len(post.text) >= item["text_len"]
            assert (post.parent_id, post.thread_id) == (item["parent_id"], item["conversation_id"])
            written = datetime.strptime(item["created_at"], "%a %b %d %H:%M:%S %z %Y")
            assert (post.created_at, post.replies) == (written, item["reply_count"])
            assert post.author_id
            assert not post.clipped


def test_youtube_captures(captures):
    for body, expected in captures("youtube"):
        found = {capture.id: capture for capture in parse_payload(body)}
        assert len(found) == expected["distinct_comments"]
        for item in expected["items"]:
            comment = found[item["id"]]
            assert comment.text.startswith(item["text_start"])
            assert comment.parent_id == (item["parent_id"] or comment.thread_id)
            assert comment.thread_id or item["parent_id"]
            if "likes" in item:
                assert comment.reactions == count_at(item, "likes")


def test_news_captures(captures):
    for body, expected in captures("news"):
        article = parse_article(body.encode(), "https://news.example/story")
        for passage in expected["body_contains"]:
            assert passage in " ".join(article.post.text.split())
        assert bool(article.post.created_at) or not expected["has_json_ld"]
