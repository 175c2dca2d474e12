"""Feeds and sitemaps: the lists of a site's articles."""

import calendar
import io
import zlib
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Any
from urllib.parse import urlsplit

from lxml import etree

from marqab.crawlers.news.urls import absolute, from_url
from marqab.crawlers.shapes import count_at, iso_time, unix_time
from marqab.crawlers.target import Found
from marqab.post import now

# The sitemap protocol's own limit.
_MOST_SITEMAP_BYTES = 50 * 2**20


@dataclass(slots=True)
class Sitemap:
    """It lists either articles or other sitemaps, the newest first."""

    articles: list[Found] = field(default_factory=list)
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
    return newest_first(
        [_item(link, _published(e), count_at(e, "slash_comments")) for e, link in linked if link]
    )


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
        if link and urlsplit(link)[2:4] not in (("", ""), ("/", "")):
            entries.append((changed.timestamp() if changed else 0, link, published))
    entries.sort(key=lambda entry: -entry[0])
    if kind == "urlset":
        return Sitemap(articles=[_item(link, published) for _, link, published in entries])
    return Sitemap(parts=news_first([link for _, link, _ in entries]))


def news_first(sitemaps: list[str]) -> list[str]:
    """The sitemaps of news if there are any, or else of posts, and not of tags or authors."""
    for word in ("news", "post", "article"):
        if own := [link for link in sitemaps if word in "".join(urlsplit(link)[2:4]).lower()]:
            return own
    return sitemaps


def newest_first(items: list[Found]) -> list[Found]:
    undated = now()
    return sorted(items, key=lambda item: item.target.written or undated, reverse=True)


def _published(entry: Any) -> datetime | None:
    written = entry.get("published_parsed") or dict(entry).get("updated_parsed")
    return unix_time(calendar.timegm(written)) if written else None


def _item(link: str, written: datetime | None, comments: int | None = None) -> Found:
    return Found(replace(from_url(urlsplit(link)), kind="post", written=written), comments)
