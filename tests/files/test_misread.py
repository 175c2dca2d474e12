"""Files in the shape of real exports and bug reports, with the values that they should give."""

import json

import pytest

from marqab.files.records import FileError
from marqab.jobs import datasets
from marqab.storage.query.filters import Filters
from marqab.storage.query.posts import iter_posts


def test_each_file_gives_its_right_values(shared, sqlite_store, load_into):
    folder, load = shared / "misread-files", load_into(sqlite_store)
    if not folder.is_dir():
        pytest.skip("The misread files are not here.")
    for case in json.loads((folder / "expected.json").read_bytes()):
        name = case["file"]
        try:
            summary = load(folder / name, watch=name)
        except FileError:
            assert case.get("or_refused"), name
            continue
        assert summary.new + summary.stored == case["posts"], name
        posts = list(iter_posts(sqlite_store, Filters(watches=(name,))))
        posts = json.loads(json.dumps(posts, default=lambda time: f"{time:%FT%TZ}"))
        # Labels are the classifier's to get right.
        for check in (check for check in case["checks"] if check["field"] != "label"):
            values = [post[check["field"]] for post in posts if check["id"] in (None, post["id"])]
            assert check["value"] in values, (name, check)
        datasets.remove_dataset(sqlite_store, summary.dataset)
    assert list(iter_posts(sqlite_store, Filters())) == []
