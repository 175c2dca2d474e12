"""Addresses as people paste them."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from marqab.crawlers.urls import parse_target
from marqab.errors import MarqabError

LEBANON = "%D9%84%D8%A8%D9%86%D8%A7%D9%86"
# By platform's home and kind: the one address, and the ways in which it is written.
FORMS = {
    ("https://www.facebook.com/", "post"): {
        "NASA/posts/15": [
            "https://m.facebook.com/NASA/posts/15/?__cft__[0]=AZ&__tn__=%2CO",
            "es-la.facebook.com/NASA/posts/a-title/15?comment_id=7&reply_comment_id=8",
            "\u200f<HTTPS://WEB.FACEBOOK.COM/NASA/posts/15>\u200f ",
            "https://l.facebook.com/l.php?u=https%3A%2F%2Ffacebook.com%2FNASA%2Fposts%2F15&h=A",
            "facebook.com/login/?next=https%3A%2F%2Ffacebook.com%2FNASA%2Fposts%2F15",
            "facebook.com/plugins/post.php?href=https%3A%2F%2Ffacebook.com%2FNASA%2Fposts%2F15",
            "https://facebook.com/NASA/posts/15،",
        ],
        "4/posts/15": ["facebook.com/4_15"],
        "NASA/posts/pfbid0aB": ["fb.com/NASA/posts/pfbid0aB?mibextid=x"],
        "permalink.php?story_fbid=15&id=4": [
            "mbasic.facebook.com/story.php?id=4&amp;story_fbid=15"
        ],
        "groups/city/posts/15/": [
            "facebook.com/groups/city/permalink/15/",
            "facebook.com/groups/city/?multi_permalinks=15,16",
            "facebook.com/groups/city/?post_id=15",
            "facebook.com/groups/city/posts/15/comments",
        ],
        "permalink.php?story_fbid=15&id=61550000000001": ["facebook.com/61550000000001/posts/15"],
        "photo/?fbid=15": ["facebook.com/photo.php?fbid=15&set=a.2"],
        "NASA/photos/15/": ["facebook.com/NASA/photos/a.2/15/?type=3"],
        "NASA/videos/15/": ["facebook.com/NASA/videos/a-title/15"],
        "watch/?v=15": ["m.facebook.com/watch?v=15&ref=sharing", "facebook.com/watch/live/?v=15"],
        "reel/15": ["facebook.com/reel/15/?s=single_unit"],
        "share/v/1AbC/": ["https://www.facebook.com/share/v/1AbC/?mibextid=wwXIfr"],
    },
    ("https://www.facebook.com/", "page"): {
        "NASA": ["ar-ar.facebook.com/NASA/?locale=ar_AR", "facebook:@NASA", "fb.com/NASA/videos"],
        "Daily.News": ["facebook:Daily.News", "facebook:fb.com/Daily.News/live_videos"],
        "profile.php?id=61550000000001": ["facebook.com/61550000000001", "facebook:61550000000001"],
        "profile.php?id=4": [
            "facebook.com/pages/category/News/Daily-4/",
            "facebook.com/people/لبنان/4/",
            "facebook.com/p/Daily-News-4/",
        ],
    },
    ("https://www.facebook.com/", "group"): {"groups/9/": ["m.facebook.com/groups/9?ref=share"]},
    ("https://www.facebook.com/", "hashtag"): {
        f"hashtag/{LEBANON}": ["facebook.com/hashtag/لبنان?__eep__=6", "facebook:#لبنان"]
    },
    ("https://fb.watch/", "link"): {"aB-c/": ["fb.watch/aB-c/?mibextid=1"]},
    ("https://x.com/", "post"): {
        "i/status/20": [
            "https://mobile.twitter.com/jack/status/20?s=46&t=abc",
            "x.com/jack/status/20/photo/1",
            "x.com/jack/status/20.",
            "twitter.com/i/web/status/20",
        ]
    },
    ("https://x.com/", "account"): {
        "AJArabic": ["@AJArabic", "twitter.com/AJArabic?lang=ar"],
        "AJArabic/with_replies": [],
    },
    ("https://x.com/", "hashtag"): {
        f"search?q=%23{LEBANON}&f=live": ["#لبنان", "x.com/hashtag/لبنان?src=hashtag_click"]
    },
    ("https://x.com/", "search"): {
        "search?q=a%20lang%3Aar&f=live": ["x:a lang:ar", "x.com/search?q=a+lang%3Aar&src=typed"],
        "search?q=news.example&f=live": ["x:news.example"],
        "search?q=%22a%22&f=live": ['x.com/search?q="a"'],
    },
    ("https://www.youtube.com/", "post"): {
        "watch?v=aB3_-aB3_-a": [
            "youtu.be/aB3_-aB3_-a?si=x",
            "m.youtube.com/watch?feature=share&v=aB3_-aB3_-a&lc=Ug1",
            "youtube.com/shorts/aB3_-aB3_-a",
            "youtube.com/@news/shorts/aB3_-aB3_-a",
            "youtube.com/watch?v=aB3_-aB3_-a?si=x",
            "youtube.com/live/aB3_-aB3_-a?feature=shared",
        ]
    },
    ("https://www.youtube.com/", "channel"): {
        f"@{LEBANON}": ["youtube.com/@لبنان/videos", "youtube:@لبنان"],
        "channel/UCaB": ["youtube.com/channel/UCaB/featured"],
    },
    ("https://news.example/", "link"): {"a?p=1": ["News.Example/a?utm_source=x&p=1&fbclid=2#top"]},
}


@pytest.mark.parametrize(("home", "kind"), FORMS)
def test_every_form_gives_one_address(home, kind):
    for path, forms in FORMS[home, kind].items():
        for form in (home + path, *forms):
            target = parse_target(form)
            assert (target.kind, target.url) == (kind, home + path), form


def test_an_article_has_one_id_however_its_address_is_encoded():
    forms = ("http://www.news.example/لبنان/", f"https://news.example/{LEBANON}?utm_medium=rss")
    assert len({parse_target(form).key for form in forms}) == 1


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("", "not something to collect"),
        ("two words", "not something to collect"),
        ("facebook.com/marketplace/item/1", "a Facebook page, group"),
        ("https://fb.com/a/posts/1\nhttps://fb.com/b/posts/2", "one address at a time"),
        ("https://fb.com/a/posts/1 شوف", "a Facebook page, group"),
        ("youtube.com/embed/videoseries?list=PL1", "a YouTube video or channel"),
        ("x.com/home", "an X post, account"),
        ("youtube.com/c/DailyNews", "by its @handle"),
        ("youtube.com/hashtag/a", "a YouTube video or channel"),
        ("tiktok.com/@a", "marqab import"),
        ("file:///etc/hosts", "not a web address"),
        ("https://me:secret@news.example/", "Remove the user name"),
        ("https://news.example/" + "a" * 5000, "characters at most"),
    ],
)
def test_what_cannot_be_collected_is_explained(text, words):
    with pytest.raises(MarqabError, match=words):
        parse_target(text)


def test_a_host_that_only_looks_like_a_platform_is_not_given_its_sign_in():
    assert parse_target("facebook.com.news.example/a/posts/1").platform == "news"
    assert parse_target("notx.com/a/status/1").platform == "news"


HOSTS = ["facebook.com/", "fb.watch/", "x.com/", "youtube.com/", "a.example/", "x:", "facebook:"]
PARTS = ["posts", "groups", "share", "status", "watch?v=", "hashtag", "photos", "@a", "15", "%2F"]


@given(st.sampled_from(HOSTS), st.lists(st.sampled_from(PARTS) | st.text(max_size=6), max_size=4))
def test_any_text_is_refused_or_gives_an_address_that_reads_back(host, parts):
    try:
        target = parse_target(host + "/".join(parts))
    except MarqabError:
        return
    assert parse_target(target.url).platform == target.platform
