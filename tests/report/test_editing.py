"""Two analysts have one page open."""

import json

from lxml import html

from tests.storage.samples import post, put


def test_a_save_from_an_older_page_wipes_nobodys_words(site):
    put(site.store, post(1, "one two three"), label="hate")
    client = site.client("reviewer")

    def sender(page, call):
        """Sends what the form would, had it been opened now."""
        forms = html.fromstring(client.get(page).text).xpath("//form[@data-api=$call]", call=call)
        fixed = json.loads(forms[0].get("data-body"))
        return lambda fields: client.request(*call.split(), json=fixed | fields).is_success

    for page, call, key, field in [
        ("/narratives?period=all", "POST /api/v1/themes", {"name": "A"}, "search"),
        ("/report?period=all&title=A", "POST /api/v1/report/texts", {"title": "A"}, "text"),
        ("/report?period=all&quote=1", "PUT /api/v1/report/examples/1", {}, "text"),
    ]:
        older = sender(page, call)
        assert [older(key | {field: word}) for word in ("one", "one", "two")] == [True, True, False]
        assert sender(page, call)(key | {field: "three"})
