"""A newspaper's pages, for `Site.pages`."""

from email.utils import formatdate

from tests.crawlers.standin.threads import NAMES

HEADLINE = "ارتفاع أسعار الخبز في المدينة"
BODY = "أعلنت الوزارة اليوم عن خطة جديدة لدعم المخابز في مختلف المناطق بعد شكاوى من السكان. " * 5


def comment(number, text, *replies, time="2026-02-15T10:30:00+01:00"):
    return f"""<li id="comment-{number}" class="comment"><article class="comment-body">
        <footer class="comment-meta"><b class="fn">{NAMES[number % 4]}</b>
        <time datetime="{time}">a while ago</time></footer>
        <div class="comment-content"><p>{text}</p></div><div class="reply">Reply</div></article>
        <ol class="children">{"".join(replies)}</ol></li>"""


def article(*comments, count=None, head="", encoding="utf-8", below=""):
    heading = "" if count is None else f'<h2 class="comments-title">{count} تعليقات على 2026</h2>'
    page = f"""<html><head><meta charset="{encoding}"><title>{HEADLINE}</title>{head}</head><body>
        <article><h1>{HEADLINE}</h1><p>{BODY}</p></article>
        {heading}<ol class="comment-list">{"".join(comments)}</ol>{below}</body></html>"""
    return 200, {"content-type": "text/html"}, page.encode(encoding)


def rss(links):
    """`links` gives each address's Unix time."""
    items = "".join(
        f"<item><title>خبر</title><link>{link}</link><pubDate>{formatdate(time)}</pubDate></item>"
        for link, time in links.items()
    )
    feed = f'<?xml version="1.0"?><rss version="2.0"><channel>{items}</channel></rss>'
    return 200, {"content-type": "application/rss+xml"}, feed


def page(below, head=""):
    """An article with any markup for its comments."""
    story = f"<article><h1>{HEADLINE}</h1><p>{BODY}</p></article>"
    return f"<html><head><title>{HEADLINE}</title>{head}</head><body>{story}{below}</body></html>"


def sitemap(entries, kind="url"):
    """`entries` gives each address's inner markup."""
    root = {"url": "urlset", "sitemap": "sitemapindex"}[kind]
    spaces = (
        'xmlns="http://www.sitemaps.org/schemas/sitemap/0.9" '
        'xmlns:news="http://www.google.com/schemas/sitemap-news/0.9"'
    )
    body = "".join(f"<{kind}><loc>{loc}</loc>{more}</{kind}>" for loc, more in entries.items())
    return f'<?xml version="1.0"?><{root} {spaces}>{body}</{root}>'.encode()


WHEN = "2026-02-15T10:30:00+01:00"
# How each system writes a comment: its number, its parent's, its author, its text and its replies.
MARKUPS = {
    "WordPress divs": """<div id="comment-{n}" class="comment depth-1"><article id="div-comment-{n}"
        class="comment-body"><footer class="comment-meta"><div class="comment-author vcard">
        <b class="fn">{who}</b> says:</div><time datetime="{when}">today</time></footer>
        <div class="comment-content"><p>{text}</p></div></article>{replies}</div>""",
    "WordPress xhtml": """<li class="comment" id="li-comment-{n}"><div id="comment-{n}"
        class="comment-body"><div class="comment-author"><cite class="fn">{who}</cite> says:</div>
        <div class="comment-meta commentmetadata"><a href="#comment-{n}">February 15, 2026 at
        9:30 am</a></div><p>{text}</p><div class="reply">Reply</div></div>
        <ul class="children">{replies}</ul></li>""",
    "WordPress blocks": """<li id="comment-{n}" class="comment"><div class="wp-block-columns">
        <div class="wp-block-comment-author-name">{who}</div><time datetime="{when}">today</time>
        <div class="wp-block-comment-content"><p>{text}</p></div></div><ol>{replies}</ol></li>""",
    "wpDiscuz": """<div id="wpd-comm-{n}_{parent}" class="comment wpd-comment">
        <div class="wpd-comment-wrap"><div id="comment-{n}" class="wpd-comment-right">
        <div class="wpd-comment-author ">{who}</div><div class="wpd-comment-date"
        title="February 15, 2026 9:30 am">1 year ago</div><div class="wpd-comment-text">
        <p>{text}</p></div><div class="wpd-vote-result">4</div></div></div>{replies}</div>""",
    "Drupal 7": """<a id="comment-{n}"></a><div class="comment clearfix"><div class="submitted">
        <span property="dc:date dc:created" content="{when}"><span class="username">{who}</span>
        </span></div><div class="content"><div class="field-name-comment-body"><p>{text}</p></div>
        </div><ul class="links"><li class="comment-reply">reply</li></ul></div>
        <div class="indented">{replies}</div>""",
    "Drupal 10": """<article data-comment-user-id="0" id="comment-{n}" class="js-comment">
        <mark data-comment-timestamp="1771147800"></mark><footer><p class="comment__author">{who}
        </p></footer><div class="comment__content"><h3>A subject</h3>
        <div class="field--name-comment-body"><p>{text}</p></div></div></article>
        <div class="indented">{replies}</div>""",
    "microdata": """<div itemprop="comment" itemscope itemtype="https://schema.org/Comment">
        <span itemprop="author" itemscope>by <span itemprop="name">{who}</span></span>
        <meta itemprop="dateCreated" content="{when}">
        <p itemprop="text">{text}</p>{replies}</div>""",
    "JSON-LD": """{{"@type": "Comment", "text": "{text}", "dateCreated": "{when}",
        "author": {{"name": "{who}"}}, "comment": [{replies}]}}""",
}
