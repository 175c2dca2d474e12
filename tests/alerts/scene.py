"""Posts for alert tests, written straight to the store."""

import random
from datetime import timedelta
from itertools import count

from marqab.alerts.evaluator import Evaluator
from marqab.alerts.lifecycle.reading import list_alerts
from marqab.storage.write.writing import write_posts
from tests.storage.samples import post, result

HOUR = timedelta(hours=1)
_ids = count()


class Scene:
    def __init__(self, store, now):
        self.store, self.now = store, now
        self.evaluator = Evaluator(store)
        self._random = random.Random(1)

    def post(self, text=None, ago=0.0, **fields):
        """A live post in the watch `news`, written so many hours ago."""
        id, written = next(_ids), self.now - ago * HOUR
        text = text or self._filler()
        usual = {"watches": ("news",), "live": True, "author": f"a{id}", "thread_id": f"t{id}"}
        times = {"created_at": written, "captured_at": self.now}
        return post(fields.pop("id", id), text, **usual | times | fields)

    def put(self, *posts, violence=0.01, **labels):
        scores = {"offensive": 0.5, "hate": 0.5, "violence": violence}
        labels |= {"scores": scores, "violence": violence >= 0.5}
        write_posts(self.store, posts, [result(**labels)] * len(posts))

    def threat(self, text=None, **fields):
        self.put(self.post(text, **fields), label="abusive", violence=0.995)

    def traffic(self, hours, rate, ago=0.0, hourly=40, labels=None, words="", **fields):
        """So many hours of posts in threads of four, up to `ago`, with an exact share of hate."""
        posts, results, batch = [], [], next(_ids)
        for i in range(int(hours * hourly)):
            age = ago + (i + 0.5) / hourly
            posts.append(
                self.post(
                    f"{words} {self._filler()}", age, **{"thread_id": f"{batch}-{i // 4}"} | fields
                )
            )
            hate = int((i + 1) * rate) > int(i * rate)
            results.append(result("hate" if hate else "normal", **labels or {}))
        write_posts(self.store, posts, results)

    def history(self, **fields):
        self.traffic(48, 0.04, ago=3, hourly=25, live=False, **fields)

    def surge(self, ago=0.0, **fields):
        self.traffic(1, 0.4, ago, hourly=100, **fields)

    def look(self, later=0.0):
        """Run every check, so many hours later, and return all alerts, oldest first."""
        self.now += later * HOUR
        while self.evaluator.check_posts(self.now):
            pass
        self.evaluator.check_window(self.now)
        self.evaluator.check_status(self.now)
        return list_alerts(self.store, limit=999)[::-1]

    def _filler(self):
        return " ".join(f"{self._random.getrandbits(40):x}" for _ in range(5))
