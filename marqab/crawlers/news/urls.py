"""One address, and one id, for an article however it was linked."""

from hashlib import sha256
from urllib.parse import SplitResult, unquote, urljoin, urlsplit

from marqab.crawlers.target import Target

_TRACKING = ("utm_", "fbclid", "gclid", "at_medium", "at_campaign", "mc_cid", "mc_eid", "igshid")


def from_url(url: SplitResult) -> Target:
    kept = (pair for pair in url.query.split("&") if not pair.startswith(_TRACKING))
    clean = url._replace(netloc=url.netloc.lower(), query="&".join(kept), fragment="").geturl()
    return Target("news", "link", clean, article_id(clean))


def article_id(address: str) -> str:
    # A digest, because a percent-encoded Arabic headline runs to a thousand characters.
    url = urlsplit(address)
    name = f"{url.netloc.removeprefix('www.')}{unquote(url.path).rstrip('/')}?{unquote(url.query)}"
    return sha256(name.encode(errors="replace")).hexdigest()[:20]


def absolute(base: str, link: str | None) -> str | None:
    try:
        address = urljoin(base, (link or "").strip())
        urlsplit(address)
    except ValueError:
        return None
    return address if link and address.startswith(("http://", "https://")) else None
