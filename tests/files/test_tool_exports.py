import base64
import json
from datetime import UTC, datetime

import pytest

from marqab.files.records import FileError

TEXT = "صباح الخير"
NOON = datetime(2026, 1, 25, 12, tzinfo=UTC)
TWEET = {
    "__typename": "Tweet",
    "rest_id": "9007199254740993",
    "legacy": {"full_text": TEXT, "created_at": "Sun Jan 25 12:00:00 +0000 2026"},
}


def relay(post, comment):
    return base64.b64encode(f"comment:{post}_{comment}".encode()).decode()


def captures(rows):
    return [row.capture for row in rows if row.capture and row.text]


def test_twarc_gives_replies_and_whole_reposts(read):
    reply = {"id": "2", "text": TEXT, "referenced_tweets": [{"type": "replied_to", "id": "1"}]}
    repost = {
        "id": "3",
        "text": "RT @a: صب…",
        "referenced_tweets": [{"type": "retweeted", "id": "9"}],
    }
    page = {"data": [reply, repost], "includes": {"tweets": [{"id": "9", "text": TEXT}]}}
    found = captures(read("a.jsonl", [page, repost | {"id": "4"}]))
    assert [(c.id, c.parent_id, c.text, c.clipped) for c in found] == [
        ("2", "1", TEXT, False),
        ("3", None, f"RT @a: {TEXT}", False),
        ("4", None, "RT @a: صب…", True),
    ]


def test_zeeschuimer_uses_the_exact_id(read):
    line = {"source_platform": "twitter.com", "data": TWEET | {"id": 9007199254740992}}
    assert captures(read("a.ndjson", [line]))[0].key == ("x", "9007199254740993")


def test_apify_comments_get_facebooks_own_ids(read):
    common = {"facebookUrl": "", "commentUrl": "https://www.facebook.com/name/posts/pfbid0"}
    reply = common | {"id": relay(10, 12), "replyToCommentId": relay(10, 11), "text": TEXT}
    top = common | {"id": relay(10, 11), "text": TEXT, "comments": [reply]}
    error, first, second = read("a.json", [{"url": "", "error": "not_available"}, top])
    assert "not_available" in error.problem
    assert [(r.capture.id, r.capture.parent_id) for r in (first, second)] == [
        ("11", "10"),
        ("12", "11"),
    ]
    assert second.capture.url == "https://www.facebook.com/10?comment_id=12"


def test_telegram_joins_text_and_notes_tagged_names(read):
    parts = [{"type": "mention_name", "text": "اسم تجريبي"}, " نعم"]
    message = {"id": 2, "date": "2026-01-25T14:00:00", "text": parts, "reply_to_message_id": 1}
    chat = {"type": "public_supergroup", "id": 7, "messages": [{"type": "service"}, message]}
    (found,) = captures(read("result.json", chat, timezone="Asia/Beirut"))
    assert (found.id, found.parent_id, found.created_at) == ("7:2", "7:1", NOON)
    assert (found.text, found.names) == ("اسم تجريبي نعم", ("اسم تجريبي",))


def test_yt_dlp_comments_hang_from_their_video(read):
    info = {"id": "v" * 11, "comments": [{"id": "c", "parent": "root", "text": TEXT}]}
    assert captures(read("a.info.json", info))[0].parent_id == "v" * 11


@pytest.mark.parametrize(
    ("content", "key"),
    [
        (
            "Page Name,User Name,Facebook Id,Post Created,Comments,URL,Message,Description\n"
            f"P,p,5,2026-01-25 13:00:00 CET,3,https://www.facebook.com/p/posts/77,{TEXT},d\n",
            ("facebook", "77"),
        ),
        (
            "creation_time,id,mcl_url,post_owner.id,text\n"
            f"2026-01-25T12:00:00+00:00,8,https://www.facebook.com/transparency-tools/8/,5,{TEXT}\n",
            ("meta-content-library", "8"),
        ),
        (
            '"level";"id";"parent_id";"object_id";"object_type";"query_status";"message";"created_time"\n'
            '"0";"1";"";"5";"seed";"";"";""\n'
            f'"1";"2";"1";"5_9";"data";"fetched (200)";"{TEXT}";"2026-01-25T12:00:00+0000"\n',
            ("facebook", "9"),
        ),
        (
            f"id,isReplyTo,authorName,text,publishedAt\nUgx,,A,{TEXT},2026-01-25 12:00:00\n",
            ("youtube", "Ugx"),
        ),
    ],
)
def test_a_tools_table_is_known_by_its_columns(read, content, key):
    (found,) = captures(read("a.csv", content))
    assert (found.key, found.text, found.created_at) == (key, TEXT, NOON)


def test_exportcomments_is_found_below_its_preamble(read):
    header = [
        None,
        None,
        "Name (click to view profile)",
        "Profile ID",
        "Date",
        "Comment",
        "(view source)",
    ]
    table = [["Source URL", "https://www.facebook.com/1"], ["Comments", 2], [], [], [], header]
    table.append([1, None, "اسم تجريبي", "ID: 55", "25/01/26 12:00:00", TEXT, "view comment"])
    table.append(
        [None, "1-1", "اسم آخر", "ID: 56", "25/01/26 12:00:00", "اسم تجريبي لا", "view comment"]
    )
    first, reply = captures(read("a.xlsx", {"s": table}))
    assert (first.text, first.author_id, first.created_at) == (TEXT, "55", NOON)
    assert reply.names == ("اسم تجريبي",)


def har(*bodies):
    contents = (
        {"text": base64.b64encode(b.encode()).decode(), "encoding": "base64"} for b in bodies
    )
    return {"log": {"entries": [{"response": {"content": content}} for content in contents]}}


def test_a_har_gives_the_posts_in_its_responses(read):
    body = json.dumps({"data": {"tweet_results": {"result": TWEET}}})
    rows = read("a.har", har('var a = "rest_id"', '{"user": {"rest_id": "1"}}', body))
    assert [(row.text, row.problem) for row in rows] == [(TEXT, None)]
    with pytest.raises(FileError, match="with content"):
        read("a.har", har("{}"))


@pytest.mark.parametrize(
    ("body", "named"),
    [
        ({"errors": [{"code": 1675004, "message": "Rate limit exceeded"}]}, "Rate limit exceeded"),
        ({"errors": [{"code": 88, "message": "Rate limit exceeded"}], "data": {}}, "88"),
        ({"error": {"code": 403, "message": "Comments are disabled"}}, "disabled"),
    ],
)
def test_an_error_body_is_named(read, body, named):
    with pytest.raises(FileError, match=named):
        read("a.json", body)


@pytest.mark.parametrize(
    ("name", "content", "expected"),
    [
        (
            "a.csv",
            "id,conversation_id,author_id,text,public_metrics.like_count,public_metrics.retweet_count\n"
            "5,5,6,أ &amp; ب\\n@a,1,2\n",
            {"text": "أ & ب\n@a", "reactions": 1, "shares": 2},
        ),
        (
            "a.jsonl",
            [{"id": "5", "text": "أ &gt; ب", "public_metrics": {"impression_count": 9}}],
            {"text": "أ > ب", "views": 9},
        ),
        (
            "a.csv",
            "id;parent_id;object_id;object_type;query_status;query_type;snippet.textDisplay\n"
            '2;1;Ug.r;data;ok;YouTube:/comments;"<b>أ</b><br>&#39;ب"\n',
            {"platform": "youtube", "parent_id": "Ug", "text": "أ\n'ب"},
        ),
        (
            "a.json",
            [
                {
                    "id": "7",
                    "text": TEXT,
                    "webVideoUrl": "",
                    "createTime": 1769342400,
                    "playCount": 4,
                }
            ],
            {"platform": "tiktok", "created_at": NOON, "views": 4},
        ),
        (
            "a.json",
            [
                {"platform": "Facebook", "platformId": "1_2", "id": "9|2", "postUrl": ""}
                | {"message": TEXT, "date": "2026-01-25 12:00:00"}
                | {"statistics": {"actual": {"shareCount": 3}}}
            ],
            {"key": ("facebook", "2"), "created_at": NOON, "shares": 3},
        ),
        (
            "a.jsonl",
            [{"cid": "Ug.r", "text": TEXT, "votes": "2", "heart": False, "time_parsed": 1.7e9}],
            {"platform": "youtube", "parent_id": "Ug", "created_at": None, "reactions": 2},
        ),
        (
            "a.jsonl",
            [
                {
                    "item_id": "2",
                    "source_platform": "tiktok",
                    "data": {"text": TEXT, "reply_id": "1"},
                }
            ],
            {"parent_id": "1"},
        ),
        (
            "a.json",
            {
                "id": "v",
                "extractor": "youtube",
                "comments": [
                    {"id": "c", "text": TEXT, "timestamp": 1e9, "time_text": "1 year ago"}
                ],
            },
            {"created_at": None},
        ),
    ],
)
def test_each_tools_quirks_are_undone(read, name, content, expected):
    (found,) = captures(read(name, content, timezone="Asia/Beirut"))
    assert {field: getattr(found, field) for field in expected} == expected


@pytest.mark.parametrize(
    "start",
    [
        "[25/01/2026, 14:00:00] ",
        "\u200e[1/25/26, 2:00:00\u202fPM] ~\u202f",
        "25/01/2026,\u00a014:00\u00a0-\u00a0",
        "25/01/2026 à 14:00 - ",
        "25.01.26, 14.00 - ",
        "٢٥\u200f/١\u200f/٢٠٢٦، ٢:٠٠ م - ",
    ],
)
def test_a_whatsapp_chat_gives_what_people_typed(read, start):
    entries = [
        "Nadia Example added Sami",
        f"Nadia Example: {TEXT}\nملاحظة: نعم",
        "Sami: <Media omitted>",
        "Sami: \u200eimage omitted",
        "\u202a+1 202 555 0100\u202c: لا @Nadia Example <This message was edited>",
    ]
    found = captures(read("a.txt", "\n".join(start + e for e in entries), timezone="Asia/Beirut"))
    assert [(c.platform, c.author_id, c.text, c.created_at) for c in found] == [
        ("whatsapp", "nadia example", f"{TEXT}\nملاحظة: نعم", NOON),
        ("whatsapp", "+1 202 555 0100", "لا @user", NOON),
    ]


def test_telegrams_html_gives_messages_without_names(read):
    date = '<div class="pull_right date details" title="25.01.2026 15:00:00 UTC+03:00">15:00</div>'
    page = f"""<!DOCTYPE html><html><body><div class="page_header">نادي</div>
    <div class="message service" id="message-1"><div class="body details">Nadia joined</div></div>
    <div class="message default clearfix" id="message1"><div class="body">{date}
      <div class="from_name">Nadia</div><div class="text">{TEXT}<br>أ &amp; ب</div></div></div>
    <div class="message default clearfix joined" id="message2"><div class="body">{date}
      <div class="reply_to details">In reply to <a href="#go_to_message1">this message</a></div>
      <div class="forwarded body"><div class="from_name">Sami</div>
      <div class="text">يا <a href="" onclick="return ShowMentionName()">Sami</a>!</div></div>
    </div></div>"""
    first, reply = captures(read("messages.html", page))
    assert (first.text, first.created_at) == (f"{TEXT}\nأ & ب", NOON)
    assert (reply.text, reply.parent_id, reply.author_id) == ("يا @user!", first.id, "nadia")


def test_a_social_sites_page_is_not_stored_as_one_article(read):
    page = f'<html><link rel="canonical" href="https://www.facebook.com/1"><p>Nadia {TEXT}</p>'
    with pytest.raises(FileError, match="saved page of a social site"):
        read("a.html", page)


@pytest.mark.parametrize(
    "start",
    [
        "2026-01-25 14 h 00 - ",
        "25/1/26, 2:00 p.\u00a0m. - ",
        "25/1/2026، 2:00 بعد الظهر - ",
        "25/01/2026, 2:00 in the afternoon - ",
        "[2:00 PM, 1/25/2026] ",
        "[\u200f25\u200f/1\u200f/2026، 2:00:00 م] ",
    ],
)
def test_whatsapp_in_other_languages_keeps_no_names_or_stand_ins(read, start):
    entries = [
        'Abu "Ali": [25/01, 10:00] Nadia Example: نعم',
        "Sami: Nadia Example.vcf (file attached)",
        "Sami: location: https://maps.google.com/?q=33.89,35.50",
        "Sami: \u200fلم يتم إدراج الصورة",
        "Sami: regarde \u200eimage absente",
    ]
    found = captures(read("a.txt", "\n".join(start + e for e in entries), timezone="Asia/Beirut"))
    assert [(c.text, c.created_at) for c in found] == [
        ("[25/01, 10:00] @user: نعم", NOON),
        ("regarde", NOON),
    ]
