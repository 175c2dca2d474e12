"""Which column plays which role, from names in English, Arabic and French."""

import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from typing import Any

from marqab.files.records import FileError, ReadOptions, quoted
from marqab.translation import Message

_ARTICLE = re.compile(r"\bال(?=\w{2})")
# The objects in which APIs wrap a post's own fields, unlike `user` or `quoted`.
_WRAPPERS = re.compile(
    r"^(?:(?:snippet|topLevelComment|statistics|stats|actual|public.metrics|metrics|legacy)[./])+",
    re.IGNORECASE,
)
_PLAIN = str.maketrans("ةى", "هي", "ـ")


@lru_cache(4096)
def fold(name: str) -> str:
    """One spelling for `Created At`, `created_at` and `createdAt`, or for النص and نص."""
    decomposed = unicodedata.normalize("NFKD", name).casefold().translate(_PLAIN)
    bare = "".join(c for c in decomposed if unicodedata.category(c) not in ("Mn", "Cf"))
    return re.sub(r"[\W_]", "", _ARTICLE.sub("", bare.replace("_", " ")))


def _spellings(column: str) -> list[str]:
    """`Date (UTC)`, `Date / التاريخ` and `snippet.date` are also `date`."""
    column = _WRAPPERS.sub("", column)
    return [fold(part) for part in re.sub(r" *\(.{0,40}\)$", "", column).split(" / ")]


def _names(listed: str) -> tuple[str, ...]:
    return tuple(fold(name) for name in listed.split(","))


# Best first. Two columns from one tier are a question for the user.
_TEXT_TIERS = (
    _names("full text"),
    _names("text"),
    _names(
        "comment text,tweet text,message text,post text,reply text,text original,raw content,"
        "comment body,comment content,comment message,tweet content,post content,text content,"
        "comment,tweet,message,content,النص,التعليق,التغريدة,المحتوى,الرسالة,نص التعليق,"
        "نص التغريدة,نص المنشور,نص الرسالة,محتوى التعليق,محتوى المنشور,texte,commentaire,"
        "contenu,texte du commentaire,texte du message,texte du tweet"
    ),
    _names(
        "texts,comments,tweets,messages,post,posts,body,reply,sentence,caption,text display,"
        "comment description,review,النصوص,التعليقات,التغريدات,المنشور,المنشورات,الرد,الجملة,"
        "textes,commentaires,publication,phrase"
    ),
)
_TEXT_WORDS = re.compile("text|comment|tweet|message|نص|تعليق|تغريد")
# Best first: the first name that the file has wins.
_ROLES = {
    "id": _names(
        "id str,comment id,cid,tweet id,status id,message id,id,معرف التعليق,رقم التعليق,"
        "معرف التغريدة,المعرف,id du commentaire,identifiant"
    ),
    "date": _names(
        "created at,created time,creation time,created,date created,creation date,published at,"
        "published,date published,posted at,date posted,comment date,comment time,tweet date,"
        "datetime,timestamp,date,post date,created utc,date utc,time,تاريخ التعليق,تاريخ النشر,"
        "تاريخ المنشور,تاريخ التغريدة,وقت النشر,وقت التعليق,طابع زمني,"
        "publish date,publication date,create time iso,create time,taken at,published time,"
        "pub date,created on,posted on,posted,created date,timestamp ms,sent at,date sent,"
        "التاريخ والوقت,تاريخ الإنشاء,التاريخ,الوقت,date de publication,date de création,"
        "date du commentaire,date et heure,publié le,horodatage,horodateur"
    ),
    "time": _names("time,الوقت,الساعة,heure"),
    "zone": _names("timezone,tz,المنطقة الزمنية,fuseau horaire"),
    "edited": _names("edited at,تاريخ التعديل,modifié le"),
    "captured": _names("captured at,collected at,retrieved at,scraped at"),
    "author": _names(
        "author id,owner id,user id str,user id,from id,profile id,author channel id,"
        "username,screen name,"
        "user screen name,author username,handle,author,user,author name,from name,profile name,"
        "commenter,name,معرف الكاتب,معرف المستخدم,اسم المستخدم,الكاتب,اسم الكاتب,المستخدم,المعلق,"
        "اسم المعلق,صاحب التعليق,صاحب المنشور,اسم الناشر,اسم الحساب,"
        "الناشر,المؤلف,الحساب,الاسم,auteur,utilisateur,nom d'utilisateur,"
        "pseudo,nom"
    ),
    "name": _names(
        "author name,profile name,from name,commenter,name,author,user,اسم الكاتب,اسم المعلق,"
        "الكاتب,الاسم,auteur,nom"
    ),
    "parent": _names(
        "parent id,parent comment id,in reply to status id str,in reply to status id,"
        "in reply to tweet id,in reply to id,reply to id,reply to,parent,رد على,معرف الأصل"
    ),
    "thread": _names("thread id,conversation id,post id,video id,معرف المنشور,رقم المنشور"),
    "url": _names(
        "comment url,comment link,tweet url,tweet link,permalink,url,link,post url,post link,"
        "رابط التعليق,رابط التغريدة,الرابط,رابط المنشور,lien"
    ),
    "platform": _names("platform,المنصة,plateforme"),
    "reactions": _names(
        "reactions,reaction count,likes,like count,likes count,favorite count,التفاعلات,الإعجابات,"
        "عدد الإعجابات,j'aime,digg count,reactions count,nlikes"
    ),
    "replies": _names(
        "replies,reply count,replies count,total reply count,comment count,comments count,الردود,"
        "عدد الردود,réponses"
    ),
    "shares": _names(
        "shares,share count,shares count,retweets,retweet count,retweets count,nretweets,reposts,"
        "repost count,forwards,المشاركات,عدد المشاركات,إعادة التغريد,إعادات النشر,partages,"
        "nombre de partages"
    ),
    "views": _names(
        "views,view count,views count,total views,post views,video views,video view count,"
        "play count,plays,impressions,impression count,المشاهدات,عدد المشاهدات,مرات المشاهدة,vues,"
        "nombre de vues"
    ),
}
_TEXT_NAMES = frozenset(name for tier in _TEXT_TIERS for name in tier)
_OTHER_NAMES = frozenset(name for names in _ROLES.values() for name in names) | {"label"}
_WRITER = re.compile(
    "(?:user|author|owner|from|commenter|sender|profile)(?:meta|channel)?"
    "(?:(?:user|screen|nick|display|full)?name|id|idstr|uniqueid|handle|url|link)?"
)
_CHOSEN_ROLES = ("text", "id", "date", "author", "parent", "thread", "url", "watch")
_NUMBER = re.compile(r"[\d\s.,+-]*\d[\d\s.,]*[kKmM]?")

Sample = Sequence[Mapping[str, Any]]


def header_score(cells: Iterable[str], options: ReadOptions) -> tuple[bool, int]:
    """Whether these cells name a text column, and how many of them are known column names."""
    names = {fold(cell) for cell in cells if len(cell) < 100} - {""}
    wanted = options.text_column
    texts = {fold(wanted)} if wanted and not wanted.isdecimal() else _TEXT_NAMES
    return not names.isdisjoint(texts), len(names & texts) + len(names & _OTHER_NAMES)


def is_about_writers(column: str) -> bool:
    """By its name alone: a file often has several such columns, and only one gets the role."""
    usual = (*_ROLES["author"], *_ROLES["name"])
    return any(name in usual or _WRITER.fullmatch(name) for name in _spellings(column))


def is_value(cell: Any) -> bool:
    """Whether a cell reads as data (a number, a date or a sentence) and not as a column's name."""
    if not isinstance(cell, str):
        return True
    is_known = len(cell) < 100 and any(fold(cell) in names for names in (_TEXT_NAMES, _OTHER_NAMES))
    return not is_known and (cell.lstrip()[:1].isdigit() or len(cell.split(None, 2)) > 2)


def unique_names(cells: Iterable[str]) -> list[str]:
    names: dict[str, None] = {}
    for number, cell in enumerate(cells, 1):
        name = cell.strip().encode(errors="replace").decode() or f"column {number}"
        names[f"{name} ({number})" if name in names else name] = None
    return list(names)


def assign_roles(
    columns: Sequence[str], sample: Sample, options: ReadOptions, preset: Mapping[str, str]
) -> dict[str, str]:
    """The user's choices come first, then a known tool's `preset`, then the usual names."""
    by_name = {name: column for column in reversed(columns) for name in _spellings(column)}
    by_name |= {fold(column): column for column in reversed(columns)}
    fields = {role: _first(by_name, names) for role, names in _ROLES.items()}
    fields |= {role: _first(by_name, _names(listed)) for role, listed in preset.items()}
    for role in _CHOSEN_ROLES:
        if wanted := getattr(options, f"{role}_column"):
            fields[role] = find_column(columns, wanted, f"{role}_column")
    if not fields.get("text"):
        fields["text"] = _text_column(columns, sample)
    if not options.text_column:
        _check_split(str(fields["text"]))
    if fields["time"] == fields["date"]:
        fields["time"] = None
    others = {role: name for role, name in fields.items() if name and name != fields["text"]}
    if options.watch_column and fields["watch"] == fields["text"]:
        raise FileError(
            "{column} is the column of texts.",
            "watch_column",
            columns,
            column=quoted(fields["text"]),
        )
    if not options.id_column and "id" not in others and _holds_posts(others, sample):
        others["id"] = others.pop("thread")
    return {"text": str(fields["text"]), **others}


def find_column(columns: Sequence[str], wanted: str, option: str) -> str | None:
    if wanted in columns:
        return wanted
    if matches := [column for column in columns if fold(column) == fold(wanted) != ""]:
        return matches[0]
    if wanted.isdecimal() and 1 <= int(wanted[:9]) <= len(columns):
        return columns[int(wanted) - 1]
    if wanted.casefold() == "none" and option not in ("text_column", "keep"):
        return None
    flag = option.replace("_", "-")
    message = Message(
        "{column} is not one of its columns ({columns}).",
        column=quoted(wanted),
        columns=_listed(columns),
        cli=f"See --{flag}.",
    )
    raise FileError(message, option, columns)


def _first(by_name: Mapping[str, str], names: Iterable[str]) -> str | None:
    return next((by_name[name] for name in names if name and name in by_name), None)


def _check_split(column: str) -> None:
    """Excel in French and Arabic settings puts each line of a comma's CSV in one cell."""
    parts = {fold(part) for part in re.split("[,;]", column)}
    if len(parts) > 1 and parts & _TEXT_NAMES:
        raise FileError(
            "its columns have run together in {column}, as when Excel saves a CSV with "
            "another separator; use the original file, or split them with Text to Columns.",
            column=quoted(column),
        )


def _text_column(columns: Sequence[str], sample: Sample) -> str:
    tiers = [[c for c in columns if _base_name(c) in tier] for tier in _TEXT_TIERS]
    # "Comments" often counts them, and "post" may be a number.
    tiers[2:] = [[c for c in tier if not _holds_numbers(c, sample)] for tier in tiers[2:]]
    tiers.append([c for c in columns if _TEXT_WORDS.search(fold(c)) and _holds_words(c, sample)])
    found = next((tier for tier in tiers if tier), [])
    # JSON records may spell one key in two ways.
    if len(found) == 1 or (
        found
        and not any(len(row.keys() & found) > 1 for row in sample)
        and len({fold(column) for column in found}) == 1
    ):
        return found[0]
    if found:
        message = Message(
            "the text could be in {columns}; choose one.",
            columns=_listed(found),
            cli="Use --text-column.",
        )
    else:
        cli = "Name it with --text-column."
        if len(columns) == 1 or any(column.count(" ") > 2 for column in columns):
            cli = f"{cli[:-1]}, or pass --no-header if that row is not a header."
        message = Message(
            "no text column was found among {columns}.", columns=_listed(columns), cli=cli
        )
    raise FileError(message, "text_column", found or columns)


def _base_name(column: str) -> str:
    # `unique_names` numbers the second of two columns with one name.
    return fold(re.sub(r" \(\d+\)$", "", _WRAPPERS.sub("", column)))


def _filled(column: str, sample: Sample) -> list[Any]:
    return [value for row in sample if (value := row.get(column)) not in (None, "")]


def _holds_numbers(column: str, sample: Sample) -> bool:
    values = _filled(column, sample)
    return bool(values) and all(
        not isinstance(value, str) or _NUMBER.fullmatch(value[:40]) for value in values
    )


def _holds_words(column: str, sample: Sample) -> bool:
    values = [value for value in _filled(column, sample) if isinstance(value, str)]
    if re.search("date|time|name|author|user|تاريخ|اسم|صاحب|كاتب|auteur|nom", fold(column)):
        return False
    return any(re.search(r"[^\W\d] +[^\W\d]", value) for value in values)


def _holds_posts(fields: Mapping[str, str], sample: Sample) -> bool:
    """Whether `post_id` is the row's own id, and not that of the post it comments on."""
    if fold(fields.get("thread", "")) not in ("postid", fold("معرف المنشور")):
        return False
    values = [str(value) for value in _filled(fields["thread"], sample)]
    of_comments = any(re.search("comment|تعليق", fold(name)) for row in sample[:1] for name in row)
    return len(set(values)) == len(values) > 0 and not of_comments


def _listed(columns: Sequence[str]) -> list[str]:
    return [*map(quoted, columns[:20]), *["…"] * (len(columns) > 20)] or ["—"]
