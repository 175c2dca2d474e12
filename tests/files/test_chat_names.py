"""People's names reach the store through no file name, watch or kept column."""

import io
import signal
import subprocess
import sys
from zipfile import ZipFile

import pytest

from marqab.files.records import FileError, ReadOptions
from tests.files.test_traces import holding
from tests.services.base import wait_until

CHAT = "[25/01/2026, 14:00:00] Zqnadia: صباح الخير\n[25/01/2026, 14:01:00] Sami: أهلا\n"


def zipped(members):
    with ZipFile(stream := io.BytesIO(), "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return stream.getvalue()


@pytest.mark.parametrize("stem", ["WhatsApp Chat with Zqnadia", "دردشة واتساب مع Zqnadia"])
def test_a_chat_is_the_same_zipped_and_keeps_no_name(store, load, stem):
    archive = zipped({"notes.txt": "a document", "_chat.txt": CHAT, "1.jpg": b"\xff\xd8"})
    first, again = load(f"{stem}.zip", archive), load(f"{stem}.txt", CHAT)
    assert (first.new, again.stored, again.dataset) == (2, 2, first.dataset)
    assert holding(store, "Zqnadia", "zqnadia") == set()
    other = load("WhatsApp Chat with Sami.txt", CHAT.replace("25/01", "26/01"))
    assert other.new == 2 and other.dataset != first.dataset


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (zipped({"a.txt": CHAT, "b.txt": CHAT}), "several chats"),
        (zipped({"a.txt": "words"}), "unpack it"),
        (zipped({"a.txt": CHAT})[:-30], "damaged"),
        (zipped({"a.txt": CHAT * 2000 + "zq"}).replace(b"zq", b"qz"), "damaged"),
    ],
    ids=["several", "none", "cut", "changed"],
)
def test_an_archive_without_one_whole_chat_is_refused(read, content, cause):
    with pytest.raises(FileError, match=cause):
        read("a.zip", content)


@pytest.mark.parametrize("column", ["author id", "username", "user.nickname", "الكاتب", "who"])
def test_no_column_of_writers_becomes_a_watch_or_a_split(load, column):
    content = "text,author id,username,user.nickname,الكاتب,who,page\nنص,1,a,b,c,d,News\n"
    for chosen in ({"watch_column": column}, {"keep": (column,)}):
        with pytest.raises(FileError, match="writers"):
            load("a.csv", content, options=ReadOptions(author_column="who", **chosen))


@pytest.mark.skipif(sys.platform == "win32", reason="a terminated process cannot clean up")
def test_a_terminated_import_leaves_no_copy_of_its_input(settings):
    command = [sys.executable, "-m", "marqab", "import", "-", "--preview"]
    with subprocess.Popen(command, stdin=subprocess.PIPE) as process:
        wait_until(lambda: list(settings.home.rglob("piped")), "the copy")
        process.terminate()
        assert process.wait() == 128 + signal.SIGTERM
    assert list(settings.home.rglob("piped")) == []
