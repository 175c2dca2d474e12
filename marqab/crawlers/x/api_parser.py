"""Posts in the answers of X's API v2, under the old field names and the new."""

from typing import Any

from marqab.crawlers.shapes import Node, Parsed, count_at, dig, id_at, iso_time, nodes_at, text_at
from marqab.crawlers.x.parser import unescape_x
from marqab.crawlers.x.urls import post_url
from marqab.post import Capture


def parse(documents: list[Any]) -> Parsed:
    page = Parsed()
    for document in documents:
        included = included_in(document)
        for record in records_in(document):
            if capture := post_capture(record, included):
                page.add(capture)
            else:
                page.unreadable += 1
        page.recognised |= bool(page.captures) or dig(document, "meta", "result_count") == 0
    return page


def records_in(document: Any) -> list[Node]:
    data = dig(document, "data")
    return [data] if isinstance(data, dict) else nodes_at(document, "data")


def included_in(document: Any) -> dict[str | None, Node]:
    records = nodes_at(document, "includes", "tweets") + nodes_at(document, "includes", "posts")
    return {id_at(record, "id"): record for record in records}


def post_capture(record: Node, included: dict[str | None, Node]) -> Capture | None:
    if not (post_id := id_at(record, "id")):
        return None
    referenced = nodes_at(record, "referenced_tweets") + nodes_at(record, "referenced_posts")
    references = {text_at(each, "type"): each for each in referenced}
    text, counts = _text(record), record.get("public_metrics")
    # A repost's own text is cut at 140 characters; the original may be given beside it.
    if repost := references.get("retweeted") or references.get("reposted"):
        whole = _text(included.get(id_at(repost, "id"), repost))
        text = f"{text.partition(': ')[0]}: {whole}" if whole and ": " in text else text
    # A repost shows the counts of its original, which must not be added up twice.
    reach = None if repost else counts
    shares = count_at(reach, "retweet_count")
    return Capture(
        platform="x",
        id=post_id,
        text=text,
        clipped=bool(repost) and text.endswith("…"),
        parent_id=id_at(references.get("replied_to"), "id"),
        thread_id=id_at(record, "conversation_id"),
        created_at=iso_time(record.get("created_at")),
        url=post_url(post_id),
        reactions=count_at(counts, "like_count"),
        replies=count_at(counts, "reply_count"),
        shares=count_at(reach, "repost_count") if shares is None else shares,
        views=count_at(reach, "impression_count"),
        author_id=id_at(record, "author_id") or id_at(record, "author", "id"),
    )


def withdrawn(document: Any) -> set[str | None]:
    """Ids that were deleted, made private, or replaced by an edit, which has an id of its own."""
    lasting = ("resource-not-found", "not-authorized-for-resource")
    errors = (
        e for e in nodes_at(document, "errors") if (text_at(e, "type") or "").endswith(lasting)
    )
    ids = {id_at(error, "resource_id") or id_at(error, "value") for error in errors}
    for record in records_in(document):
        edits = record.get("edit_history_tweet_ids") or record.get("edit_history_post_ids")
        if (id_at(edits, -1) or record.get("id")) != record.get("id"):
            ids.add(id_at(record, "id"))
    return ids


def _text(record: Node) -> str:
    note = text_at(record, "note_tweet", "text") or text_at(record, "note_post", "text")
    return unescape_x(note or text_at(record, "text") or "")
