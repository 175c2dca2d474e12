from sqlalchemy import select

from marqab.jobs.watches import add_watch
from marqab.storage.collection.leases import add_threads
from marqab.storage.collection.watches import jobs


def test_a_thread_wakes_when_a_list_first_shows_its_count_or_a_new_one(store):
    watch = add_watch(store, store.settings, "https://x.com/example").name
    with store.write() as connection:
        own = connection.execute(select(jobs)).mappings().one()
        thread = {**own, "thread": "1", "due_at": None}
        del thread["id"], thread["watch"]

        def wakes(listed):
            connection.execute(jobs.update().values(due_at=None))
            add_threads(connection, watch, [thread | {"listed": listed}])
            return connection.scalar(select(jobs.c.due_at).where(jobs.c.thread == "1")) is not None

        assert [wakes(n) for n in (None, 3, 3, None, 4)] == [False, True, False, False, True]
