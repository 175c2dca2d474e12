"""Feeds and sitemaps: the lists of a site's articles."""

import calendar
import io
import re
import zlib
from dataclasses import dataclass, field, replace
from datetime import MAXYEAR, datetime, time, timedelta
from typing import Any
from urllib.parse import urlsplit

from lxml import etree

from marqab.crawlers.news.urls import absolute, from_url
from marqab.crawlers.shapes import count_at, iso_time, unix_time
from marqab.crawlers.target import Found
from marqab.post import now

# The sitemap protocol's own limit.
_MOST_SITEMAP_BYTES = 50 * 2**20
_NO_ARTICLES = re.compile(
    r"(?<![a-z])(tags?|categor(y|ies)|taxonomies|authors?|users|page(?=[-.]))\b"
)

# An article, and when it was written or else last changed.
Listed = tuple[datetime | None, Found]


@dataclass(slots=True)
class Sitemap:
    """It lists either articles or other sitemaps, the newest first."""

    articles: list[Listed] = field(default_factory=list)
    parts: list[str] = field(default_factory=list)


def parse_feed(body: bytes, url: str, content_type: str = "") -> list[Found] | None:
    """The items of an RSS or Atom feed, newest first, or None if the body is not one."""
    import feedparser

    # A stream, because feedparser takes anything else for a file name or an address to fetch.
    feed = feedparser.parse(
        io.BytesIO(body),
        response_headers={"content-type": content_type} if "charset" in content_type else None,
        resolve_relative_uris=False,
        sanitize_html=False,
    )
    if not feed.get("version"):
        return None
    linked = ((entry, absolute(url, entry.get("link"))) for entry in feed.entries)
    items = (
        _item(link, _published(e), count_at(e, "slash_comments")) for e, link in linked if link
    )
    undated = now()
    return sorted(items, key=lambda item: item.target.written or undated, reverse=True)


def parse_sitemap(body: bytes, url: str) -> Sitemap | None:
    try:
        if body.startswith(b"\x1f\x8b"):
            body = zlib.decompressobj(31).decompress(body, _MOST_SITEMAP_BYTES)
        root = etree.fromstring(body.lstrip(), etree.XMLParser(resolve_entities=False))
    except (zlib.error, etree.XMLSyntaxError):
        return None
    if (kind := etree.QName(root).localname) not in ("urlset", "sitemapindex"):
        return None
    entries = []
    for entry in root.iterchildren("{*}url", "{*}sitemap"):
        link = absolute(url, entry.findtext("{*}loc"))
        # The time of the last change is good for ordering, but is not when it was written.
        published = iso_time(entry.findtext(".//{*}publication_date", "").strip())
        changed = published or iso_time(entry.findtext("{*}lastmod", "").strip())
        # A bare date may mean any hour of that day, even one since the last visit.
        if changed and changed.time() == time():
            changed += timedelta(days=changed.year < MAXYEAR)
        if link and urlsplit(link)[2:4] not in (("", ""), ("/", "")):
            entries.append((changed, link, published))
    entries = latest_first(entries)
    if kind == "urlset":
        return Sitemap([(changed, _item(link, published)) for changed, link, published in entries])
    parts = news_first([link for _, link, _ in entries])
    # With no times to tell them apart, the newest is at one end or the other.
    if len({changed for changed, _, _ in entries}) == 1:
        parts = parts[-1:] + parts[:-1]
    return Sitemap(parts=parts)


def latest_first(entries: list[Any]) -> list[Any]:
    """Each entry begins with its time, and those with none come last."""
    return sorted(entries, key=lambda entry: -entry[0].timestamp() if entry[0] else 0)


def news_first(sitemaps: list[str]) -> list[str]:
    """The sitemaps of news if there are any, or else of posts, and not of tags or authors."""
    names = {link: "".join(urlsplit(link)[2:4]).lower() for link in sitemaps}
    wanted = [link for link in sitemaps if not _NO_ARTICLES.search(names[link])] or sitemaps
    for word in ("news", "post", "article"):
        if own := [link for link in wanted if word in names[link]]:
            return own
    return wanted


def _published(entry: Any) -> datetime | None:
    written = entry.get("published_parsed") or dict(entry).get("updated_parsed")
    return unix_time(calendar.timegm(written)) if written else None


def _item(link: str, written: datetime | None, comments: int | None = None) -> Found:
    return Found(replace(from_url(urlsplit(link)), kind="post", written=written), comments)
