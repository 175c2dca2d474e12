"""Seeded random threads, three deep."""

import random
import time
from dataclasses import dataclass, field

NAMES = ["Zubayda Testwriter", "فيروزة الاختبارية", "Qasim Fixtureson", "مهند التجريبي"]
HANDLES = ["zubayda_fx", "fayruza_fx", "qasim_fx", "muhannad_fx"]
AUTHOR_IDS = [str(777000111222000 + number) for number in range(4)]
TEXTS = [
    "صباح الخير يا جماعة، الجو حلو اليوم",
    "شكرا على هذا التقرير المفيد",
    "شو صار بموضوع الكهربا؟ حدا بيعرف",
    "واش كاين شي جديد على الماتش",
    "سطر أول\u2028وسطر ثان & <b>وسم</b> </script>",
    "رد",
]


@dataclass(eq=False)
class Comment:
    id: str
    text: str
    author: int
    time: int
    parent: "Comment | None" = None
    depth: int = -1
    # Left out of Facebook's default ordering, and behind X's "probable spam".
    spam: bool = False
    children: list["Comment"] = field(default_factory=list)


class Thread:
    def __init__(self, platform, number, size, seed, texts=TEXTS, age=3600):
        self.platform, self._random, self._texts = platform, random.Random(seed), texts
        # Past 2**53, where a JavaScript number would round it.
        self.id = f"video{number:06}" if platform == "youtube" else str(2**60 + number * 10**6 + 1)
        self.root = Comment(self.id, "تقرير عن أسعار الخبز في المدينة", 0, int(time.time()) - age)
        self.comments = {}
        # Advertised and never served, as deleted and hidden comments are.
        self.withheld = 0
        # Replies that the post's author has hidden, which X lists on a page of their own.
        self.hidden = []
        # Only friends or followers may read it.
        self.private = False
        self._parents = [[self.root], [], []]
        self.grow(size)

    def grow(self, size, at=None):
        for _ in range(size):
            depth = self._random.choices((0, 1, 2), (55, 30, 15))[0]
            parent = self._random.choice(self._parents[depth] or [self.root])
            comment = self._comment(parent)
            comment.time = int(at or comment.time)
            parent.children.append(comment)
            self.comments[comment.id] = comment
            if comment.depth < 2:
                self._parents[comment.depth + 1].append(comment)
            # Replies attract replies, which gives a few long exchanges and many short ones.
            if parent is not self.root:
                self._parents[comment.depth] += [parent] * 3

    def _comment(self, parent):
        number, pick = len(self.comments) + 1, self._random
        text = pick.choice(self._texts)
        if pick.random() < 0.05:
            text = " ".join([text] * 60)
        name = f"Ug{self.id}{number}" if self.platform == "youtube" else str(int(self.id) + number)
        spam = parent is self.root and pick.random() < 0.15
        when = self.root.time + number
        return Comment(name, text, pick.randrange(4), when, parent, parent.depth + 1, spam)

    @property
    def advertised(self):
        return len(self.comments) + self.withheld

    @property
    def parents(self):
        """What a whole collection must hold: each id, and its parent's."""
        return {self.id: None} | {c.id: c.parent.id for c in self.comments.values()}

    @property
    def url(self):
        return {
            "facebook": f"https://m.facebook.com/dailynews/posts/pfbid0{self.id}?__tn__=R",
            "x": f"https://mobile.twitter.com/dailynews/status/{self.id}?s=20",
            "youtube": f"https://youtu.be/{self.id}?si=share",
        }[self.platform]
