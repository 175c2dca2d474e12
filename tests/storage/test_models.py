import dataclasses
import shutil

import pytest

from marqab.classifiers.card import BUNDLED, load_card
from marqab.errors import MarqabError
from marqab.jobs.rates import RateReport
from marqab.jobs.rescore import rescore
from marqab.storage import promotion
from marqab.storage.query.filters import Filters
from marqab.storage.query.posts import find_post
from marqab.storage.query.rates import rates, totals
from marqab.storage.write.writing import clear_posts
from marqab.stream.process import Processor
from tests.storage.samples import WordModel, at, post, put

ALL = Filters()


def by_model(store):
    return {row["model"]: row["posts"] for row in rates(store, ALL, "model")}


def test_promotion_and_rollback_reach_a_running_processor(sqlite_store, tmp_path, cli):
    folder = shutil.copytree(BUNDLED, tmp_path / "next")
    dataclasses.replace(load_card(folder), name="next@2", validated={}, measured={}).save()
    processor = Processor(sqlite_store)

    processor.process([post(1, "صباح الخير")])
    promotion.promote(sqlite_store, str(folder))
    processor.process([post(1, "صباح الخير"), post(2, "مساء الخير")])
    assert promotion.roll_back(sqlite_store) is None
    processor.process([post(3, "تصبح على خير")])

    assert by_model(sqlite_store) == {load_card(BUNDLED).name: 2, "next@2": 1}
    assert "mix models" in cli("rates").stdout
    shutil.rmtree(folder)
    judged = {row["model"]: row["validated"] for row in RateReport(sqlite_store, ALL).by("model")}
    assert judged == {load_card(BUNDLED).name: True, "next@2": False}
    assert "Rescored 1 post" in cli("rescore").stdout
    assert "mix models" not in cli("rates").stdout
    with pytest.raises(MarqabError, match="nothing to roll back"):
        promotion.roll_back(sqlite_store)
    sqlite_store.settings.model = str(BUNDLED)
    with pytest.raises(MarqabError, match="MARQAB_MODEL overrides"):
        promotion.roll_back(sqlite_store)


def test_an_interrupted_rescore_resumes(store, processor):
    put(store, *(post(n, f"hate gulf {n}", live=True) for n in range(10)))
    with store.write() as connection:
        clear_posts(connection, [1])
    store.settings.batch_size = 4

    def interrupt(*_):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        rescore(store, WordModel("new@2"), progress=interrupt)
    assert by_model(store) == {"test@1": 6, "new@2": 4}

    resumed = WordModel("new@2")
    assert rescore(store, resumed) == len(resumed.seen) == 5
    assert totals(store, Filters(dialects=("gulf",)))["hate"] == 9
    assert not find_post(store, "x", "5")["live"]


def test_a_post_edited_during_a_rescore_keeps_the_result_for_its_new_text(store, processor):
    put(store, post(1, "hate"))

    class Overtaken(WordModel):
        def classify(self, texts):
            processor.process([post(1, "calm", edited_at=at(5))])
            return super().classify(texts)

    assert rescore(store, Overtaken("new@2")) == 0
    assert find_post(store, "x", "1")["label"] == "normal"
