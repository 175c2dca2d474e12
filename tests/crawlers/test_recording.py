"""What `doctor --collect` writes is safe to send, whatever a site puts where."""

import json
from io import StringIO

from marqab.crawlers.recording import Recorder


def test_no_sentence_name_or_exact_figure_survives_under_a_key_that_is_kept():
    user = {"created_at": "Tue Feb 02 23:41:54 +0000 2010", "followers_count": 48213}
    document = {
        "reason": "Samira Haddad limits who can view",
        "actionText": "Follow Samira",
        "entryId": "trend-سميرة",
        "by_name": {"سميرة": user | {"phone": 96170123456}},
        "errors": [{"code": 1675004, "type": "OAuthException"}],
        "cursor": {"cursorType": "ShowMore", "displayTreatment": {"actionText": "Show replies"}},
    }
    Recorder(file := StringIO(), anonymous=True).add("x", [document], 200)
    [saved] = json.loads(file.getvalue())["documents"]
    private = ("Samira", "سميرة", "23:41", "48213", "70123456")
    assert not [word for word in private if word in str(saved)]
    assert (saved["errors"], saved["cursor"]) == (document["errors"], document["cursor"])
