"""Feeds, articles and readers' comments from a newspaper on loopback."""

import gzip
import time
from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from marqab.crawlers.news import fetcher
from marqab.crawlers.news.lists import parse_feed
from marqab.crawlers.news.parser import parse_article
from marqab.crawlers.news.records import from_wordpress
from marqab.pseudonyms import Pseudonymiser
from tests.crawlers.standin.news import (
    BODY,
    HEADLINE,
    MARKUPS,
    WHEN,
    article,
    comment,
    page,
    rss,
    sitemap,
)
from tests.crawlers.standin.threads import NAMES

PINGBACK = '<li id="comment-9" class="pingback">Pingback: another site</li>'


def texts(basket):
    return {capture.text: capture for capture in basket.captures.values()}


@pytest.mark.parametrize("encoding", ["utf-8", "windows-1256"])
def test_an_article_comes_with_its_comments_and_their_parents(site, visit, encoding):
    first = comment(1, "الأول", comment(2, "الثاني", comment(3, "الثالث")))
    site.pages["/خبر"] = article(first, comment(4, "الرابع"), PINGBACK, count=5, encoding=encoding)
    report, basket = visit(f"{site.address}/خبر?utm_source=x")
    found, story = texts(basket), basket.captures[report.thread_id]
    assert (report.outcome, report.collected, report.advertised) == ("complete", 4, 4)
    assert story.text.split() == f"{HEADLINE} {BODY}".split()
    parents = [found[text].parent_id for text in ("الأول", "الثاني", "الثالث", "الرابع")]
    assert parents == [story.id, found["الأول"].id, found["الثاني"].id, story.id]
    assert found["الأول"].created_at == datetime(2026, 2, 15, 9, 30, tzinfo=UTC)


@pytest.mark.parametrize("older", ["/story/comment-page-1/", "/story/?cpage=1"])
def test_older_pages_of_comments_are_read_but_not_another_articles(site, visit, older):
    links = f'<a href="{older}#comments">Older</a><a href="/story/2/comment-page-1/">Other</a>'
    site.pages["/story/"] = article(comment(2, "جديد"), count=2, below=links)
    site.pages[older] = article(comment(1, "قديم"), count=2, below=links)
    report, _ = visit(f"{site.address}/story/")
    assert (report.outcome, report.collected) == ("complete", 2)


def test_comments_with_no_number_and_a_written_date_are_read_as_hespress_shows_them():
    def item(text, date):
        return f"""<li class="comment"><span class="fn">قارئ</span>
            <div class="comment-date">{date}</div><div class="comment-text"><p>{text}</p></div>
            <span class="comment-recat-number">12</span></li>"""

    def read(*items):
        head = '<meta property="article:published_time" content="2025-08-03T08:00:00+01:00">'
        return parse_article(article(*items, head=head)[2], "https://news.example/a").comments

    old = [item("تعليق", "الأحد 3 غشت 2025 - 09:05"), item("تعليق", "منذ ساعتين")]
    first, twin = read(*old)
    assert (first.text, first.reactions) == ("تعليق", 12)
    assert (first.created_at, twin.created_at) == (datetime(2025, 8, 3, 8, 5, tzinfo=UTC), None)
    later = read(item("جديد", "3 آب 2025 10:00"), *old)
    assert [c.id for c in later[1:]] == [first.id, twin.id] != [first.id] * 2
    assert later[0].created_at.hour == 9


@pytest.mark.parametrize("system", MARKUPS)
def test_each_systems_comments_have_their_text_parent_author_and_time(system):
    def written(n, parent, text, replies=""):
        return MARKUPS[system].format(
            n=n, parent=parent, who=NAMES[n % 2], when=WHEN, text=text, replies=replies
        )

    items = [
        written(1, 0, "الأول", written(2, 1, "الثاني", written(3, 2, "الثالث"))),
        written(4, 0, "الرابع"),
    ]
    below = f'<div class="responses">{"".join(items)}</div>'
    if system == "JSON-LD":
        below = f'<script type="application/ld+json">{{"comment": [{",".join(items)}]}}</script>'
    found = parse_article(page(below), "https://news.example/a")
    names = {c.id: c.text for c in found.comments}
    assert [(c.text, names.get(c.parent_id)) for c in found.comments] == [
        *(("الأول", None), ("الثاني", "الأول"), ("الثالث", "الثاني"), ("الرابع", None))
    ]
    assert [c.author_id for c in found.comments] == [
        f"news.example/{NAMES[n]}" for n in (1, 0, 1, 0)
    ]
    assert {c.created_at for c in found.comments} == {datetime.fromisoformat(WHEN)}
    assert found.post.text.split() == f"{HEADLINE} {BODY}".split()


@pytest.mark.parametrize("status", [200, 401])
def test_wordpresss_api_adds_what_the_page_does_not_show_if_it_is_open(site, visit, status):
    head = '<link rel="https://api.w.org/" href="/wp-json/"><link rel="shortlink" href="/?p=7">'
    site.pages["/story"] = article(comment(150, "تعليق 150"), count=150, head=head)
    records = [
        {
            "id": n,
            "parent": n - 1,
            "date_gmt": "2026-02-15T09:30:00",
            "content": {"rendered": f"<p>تعليق&#160;{n}</p>"},
        }
        for n in range(150, 0, -1)
    ]
    for number, part in enumerate((records[:100], records[100:]), 1):
        address = f"/wp-json/wp/v2/comments?post=7&per_page=100&page={number}"
        site.pages[address] = status, {"x-wp-total": 150, "x-wp-totalpages": 2}, part
    report, basket = visit(f"{site.address}/story")
    assert (report.outcome, report.collected) == {200: ("complete", 150), 401: ("partial", 1)}[
        status
    ]
    if status == 200:
        second = basket.captures[f"{report.thread_id}-2"]
        assert (second.text, second.parent_id) == ("تعليق\xa02", f"{report.thread_id}-1")


@pytest.mark.parametrize(
    ("below", "said"),
    [
        ('<div id="disqus_thread"></div>', "Disqus"),
        ('<div class="fb-comments" data-href="/story"></div>', "Facebook"),
        (f'<div id="comments"><dl><dd>{BODY}</dd></dl></div>', "in a form"),
        ('<h3>التعليقات (١٤)</h3><div data-url="/more"></div>', "in a form"),
        ("<h3>0 comments</h3>", None),
        (f'<div id="comments"><h3>Leave a reply</h3><form>{BODY}</form></div>', None),
    ],
)
def test_comments_that_cannot_be_read_are_not_called_complete(site, visit, below, said):
    site.pages["/story"] = 200, {}, page(below)
    report, basket = visit(f"{site.address}/story")
    assert (report.outcome, len(basket.captures)) == (
        "comments_elsewhere" if said else "complete",
        1,
    )
    assert (said or "") in report.message


def test_a_front_page_with_no_feed_leads_to_its_news_sitemap(site, visit):
    def dated(day):
        date = f"<news:publication_date>2026-02-0{day}T08:00:00+01:00</news:publication_date>"
        return f"<news:news>{date}</news:news>"

    site.pages["/"] = article()
    site.pages["/robots.txt"] = 200, {}, f"Sitemap: {site.address}/index.xml"
    site.pages["/index.xml"] = 200, {}, sitemap({"/tags.xml": "", "/news.xml.gz": ""}, "sitemap")
    site.pages["/news.xml.gz"] = (
        200,
        {},
        gzip.compress(sitemap({f"/{n}": dated(n) for n in (1, 3, 2)})),
    )
    report, _ = visit(site.address)
    assert [(f.target.url[-1], f.target.written.day) for f in report.found] == [
        ("3", 3),
        ("2", 2),
        ("1", 1),
    ]


def test_a_page_at_a_feeds_address_is_never_an_article(site, visit):
    site.pages["/feed/"] = article()
    report, basket = visit(f"{site.address}/feed/")
    assert (report.outcome, basket.captures) == ("unavailable", {})


@pytest.mark.parametrize("status", [400, 405, 418, 429])
def test_any_refusal_of_robots_txt_means_no_rules(site, visit, status):
    site.pages |= {"/robots.txt": (status, {}, ""), "/story": article()}
    assert visit(f"{site.address}/story")[0].outcome == "complete"


def test_an_opinion_piece_whose_class_is_comment_is_still_the_article():
    markup = article(comment(1, "نعم"))[2].replace(b"<article>", b'<div class="comment"><article>')
    found = parse_article(markup, "https://news.example/a")
    assert BODY.strip() in found.post.text and [c.text for c in found.comments] == ["نعم"]


@given(st.lists(st.sampled_from(["</div>", "<body>", "</body>", "<p>", "&#x1;", "\0", "<!---->"])))
def test_no_markup_in_one_comment_costs_the_others(pieces):
    texts = ("".join(pieces), "<p>أ<!-- -->ب</p>ج")
    found = from_wordpress([{"id": n, "content": {"rendered": t}} for n, t in enumerate(texts, 1)])
    assert found[1].text == "أب\nج"


def test_a_commenter_tagged_by_full_name_is_masked_whole():
    name = next(name for name in NAMES[:4] if " " in name)
    markup = article(comment(NAMES.index(name), "نعم", comment(9, f"@{name} لا أوافق")))[2]
    _, reply = parse_article(markup, "https://news.example/a").comments
    assert Pseudonymiser("key").protect(reply).text == "@user لا أوافق"


def test_comments_with_no_advertised_count_do_not_hide_missing_ones(site, cli, configure):
    configure(allow_private_addresses=True)
    site.pages["/a"] = article(comment(1, "نعم"), count=2)
    site.pages["/b"] = article(comment(2, "لا"))
    site.pages["/feed"] = rss({f"{site.address}/{name}": time.time() for name in "ab"})
    said = cli("collect", f"{site.address}/feed", check=False).stdout
    assert "1 of 2 advertised comments (50%), and 1 where no count was advertised." in said


def test_pitfall_5_advertised_comments_with_none_read_is_an_error(site, visit):
    site.pages["/story"] = article(count=12)
    assert visit(f"{site.address}/story")[0].outcome == "format_changed"


def test_a_front_page_leads_to_its_feed_newest_first(site, visit):
    site.pages["/"] = article(head='<link type="application/rss+xml" href="/feed">')
    site.pages["/feed"] = rss({f"/{number}": time.time() - 99 + number for number in range(5)})
    report, _ = visit(site.address, limit=2)
    assert [found.target.url for found in report.found] == [f"{site.address}/{n}" for n in (4, 3)]


def test_an_atom_feed_is_read_in_the_encoding_that_the_server_names():
    feed = """<feed xmlns="http://www.w3.org/2005/Atom">
        <entry><link href="/خبر"/><updated>2026-02-15T10:00:00+01:00</updated></entry>
        <entry><link href="javascript:alert(1)"/></entry><entry/></feed>"""
    [item] = parse_feed(feed.encode("cp1256"), "https://a.example", "text/xml; charset=cp1256")
    assert (item.target.url, item.target.written.hour) == ("https://a.example/خبر", 9)


def test_robots_txt_is_obeyed_after_a_redirect_too(site, visit):
    site.pages["/robots.txt"] = 200, {}, "User-agent: marqab\nDisallow: /closed\nCrawl-delay: 7"
    site.pages["/moved"] = 301, {"location": "/closed"}, ""
    site.pages["/closed"] = site.pages["/open"] = article()
    assert visit(f"{site.address}/moved")[0].outcome == "refused"
    report, basket = visit(f"{site.address}/open")
    assert (report.outcome, site.paths) == ("complete", ["/robots.txt", "/moved", "/open"])
    assert basket.slept > 0


def test_nothing_is_fetched_while_robots_txt_is_failing(site, visit):
    site.pages["/robots.txt"] = 503, {}, ""
    assert visit(f"{site.address}/story")[0].outcome == "unavailable"
    assert site.paths == ["/robots.txt"]


@pytest.mark.parametrize(
    ("answer", "outcome"),
    [
        ((404, {}, ""), "gone"),
        ((403, {}, ""), "refused"),
        ((429, {"retry-after": 60}, ""), "rate_limit"),
        ((429, {"retry-after": "Fri, 01 Jan 2100 00:00:00 GMT"}, ""), "rate_limit"),
        ((302, {"location": "/story"}, ""), "unavailable"),
        ((200, {}, ""), "format_changed"),
        ((200, {}, "a" * 20_000), "refused"),
    ],
)
def test_each_failure_has_its_outcome(site, visit, monkeypatch, answer, outcome):
    monkeypatch.setattr(fetcher, "MAX_BYTES", 10_000)
    site.pages["/story"] = answer
    report, _ = visit(f"{site.address}/story")
    assert (report.outcome, bool(report.until)) == (outcome, outcome == "rate_limit")


def test_a_private_address_is_not_contacted_by_default(site, visit, configure):
    configure(allow_private_addresses=False)
    site.pages["/story"] = article()
    assert (visit(f"{site.address}/story")[0].outcome, site.paths) == ("refused", [])


@pytest.mark.parametrize(
    "markup",
    [
        """<cite>{who}</cite> Says:<br><small class="commentmetadata">February 15, 2026 at 9:30 am
        </small><p>نعم</p>""",
        """<article><footer><cite>{who}</cite><time>15 فبراير 2026 في 9:30</time></footer>
        <div class="comment-content">نعم</div></article>""",
        """<span class="fn">{who}</span><span class="comment_date">on February 15, 2026 at 9:30 am
        </span><div class="comment-content">نعم</div>""",
    ],
)
def test_a_theme_keeps_the_name_out_of_the_text_and_a_side_panel_out_of_the_thread(markup):
    own = f'<li class="comment" id="comment-1">{markup.format(who=NAMES[0])}</li>'
    reply = f'<ul class="children">{comment(2, "لا")}</ul>'
    panel = f'<ul class="widget_recent_comments">{comment(3, "عن خبر آخر")}</ul>'
    first, second = parse_article(page(own + reply + panel), "https://a.example/a").comments
    assert (first.text, first.author_id) == ("نعم", f"a.example/{NAMES[0]}")
    assert (first.created_at, second.parent_id) == (datetime.fromisoformat(WHEN), first.id)


def test_a_sitemap_of_the_whole_archive_gives_what_changed_since_the_last_visit(site, visit):
    def changed(prefix, count, when):
        return {f"/{prefix}{n}": f"<lastmod>{when}</lastmod>" for n in range(count)}

    parts = [f"/wp-sitemap-posts-post-{n}.xml" for n in range(1, 6)]
    others = ["/wp-sitemap-posts-page-1.xml", "/wp-sitemap-taxonomies-post_tag-1.xml"]
    site.pages["/wp-sitemap.xml"] = 200, {}, sitemap(dict.fromkeys(parts + others, ""), "sitemap")
    site.pages |= {part: (200, {}, sitemap(changed(part[1:], 99, "2019-01-01"))) for part in parts}
    site.pages[parts[-1]] = 200, {}, sitemap(changed("new", 15, "2026-02-15"))
    report, _ = visit(
        f"{site.address}/wp-sitemap.xml", limit=99, since=datetime.fromisoformat(WHEN)
    )
    assert report.outcome == "complete"
    assert ["/new" in found.target.url for found in report.found] == [True] * 15 + [False] * 10


@pytest.mark.parametrize(
    ("path", "body"), [("/ar/", "<body>"), ("/politics/", '<body class="archive">')]
)
def test_a_languages_or_a_sections_front_page_is_a_list_and_no_article(site, visit, path, body):
    feeds = (f'<link type="application/rss+xml" href="{at}feed">' for at in ("/", path))
    site.pages[path] = 200, {}, page("", "".join(feeds)).replace("<body>", body)
    site.pages[f"{path}feed"] = rss({"/story": time.time()})
    report, basket = visit(f"{site.address}{path}")
    assert ([f.target.url for f in report.found], basket.captures) == (
        [f"{site.address}/story"],
        {},
    )
