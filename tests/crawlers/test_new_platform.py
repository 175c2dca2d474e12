"""The example in docs/extending.md, as the only file of a new platform."""

import re
import subprocess
import sys
from pathlib import Path

from tests.crawlers.conftest import stored_parents

GUIDE = Path(__file__).parents[2] / "docs" / "extending.md"
SCRIPT = """
import marqab.crawlers
marqab.crawlers.__path__.append("added")
from marqab.cli.app import app
from marqab.files.fields.links import locate, platform_name
from marqab.web.pages.names import NAMES
for line in ("watch add https://forum.example/t/7", "collect --watches --until-idle",
             "watch list"):
    app(line.split(), standalone_mode=False)
print(NAMES["forum"], platform_name("Forum.Example"), locate("forum.example/t/7"))
"""


def test_a_platform_in_one_file_is_collected_named_and_imported(site, sqlite_store, configure):
    [code] = re.findall(r"```python\n(# marqab/crawlers/.*?)```", GUIDE.read_text("utf-8"), re.S)
    Path("added/forum").mkdir(parents=True)
    code = code.replace("https://api.forum.example", site.address)
    Path("added/forum/declaration.py").write_text(code, "utf-8")
    site.pages["/topics/7"] = 200, {}, {"7": "موضوع للنقاش", "8": "رد على الموضوع"}
    Path(".env").write_text("MARQAB_FORUM_KEY=forum-key-0123", "utf-8")
    configure(request_budget='{"forum": 50}')
    done = subprocess.run([sys.executable, "-c", SCRIPT], capture_output=True, encoding="utf-8")
    assert "The Forum forum ('forum', '7', None)" in done.stdout, done.stderr
    assert re.search(r"forum-7 +forum +normal +ok", done.stdout)
    assert stored_parents(sqlite_store).keys() == {"7", "8"}
