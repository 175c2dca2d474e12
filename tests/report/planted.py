"""A month with a campaign and a narrative in it."""

from random import Random

from tests.storage.samples import at, post, put

PASTED = "اطردوا الغرباء من مدينتنا قبل فوات الأوان فلا مكان لهم بيننا"
MONTH = ("--since", "2026-03-10", "--until", "2026-04-08")
HOSTILE = "<script>alert(1)</script>\x01\u202e&"
_LETTERS = "بتثجحخدذرزسشصضطعغفقكمنه"


def plant(store):
    """A flat month: 40 tweaked copies on day 5, and 30 posts of one story on days 20 and 21."""
    draw = Random(1)
    words = ["".join(draw.sample(_LETTERS, 5)) for _ in range(400)]

    def made(id, days, text="", watch=None):
        own = {"author": f"a{id}", "reactions": draw.randrange(9), "created_at": at(days=days)}
        own |= {"watches": (watch or draw.choice(("north", HOSTILE)),), "captured_at": at(days=40)}
        return post(id, text or " ".join(draw.sample(words, 7)), kept={"region": "sea"}, **own)

    def tweaked(n):
        start, end = ("", "والله ", "يا ناس ")[n % 3], ("", " فورا", " #ارحلوا 12", "!! 😡")[n % 4]
        return start + PASTED + end

    def story(n):
        return " ".join(
            [*draw.sample(words, 4), "سرقوا الوظائف", *draw.sample(words, 2), "#شغلنا"][: 8 - n % 2]
        )

    put(store, *(made(n, n % 60 - 30) for n in range(1200)))
    put(store, *(made(f"h{n}", n % 60 - 30) for n in range(60)), label="hate", groups=["shia"])
    copies = (made(f"c{n}", 5 + n / 1000, tweaked(n), ("north", "south")[n % 2]) for n in range(40))
    put(store, *copies, label="hate", categories=["origin"], groups=["migrants"])
    told = (made(f"s{n}", 20 + n % 2, story(n), "south") for n in range(30))
    put(store, *told, label="hate", categories=["origin"], groups=["syrians"])
    return store
