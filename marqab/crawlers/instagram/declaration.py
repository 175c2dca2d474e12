from marqab.crawlers.instagram import parser, urls
from marqab.crawlers.platform import Http, Platform, lazily
from marqab.translation import N_

PLATFORM = Platform(
    name="instagram",
    title=N_("Instagram"),
    aliases=("إنستغرام", "إنستجرام", "انستقرام"),
    domains=("instagram.com",),
    forms=N_("your own Instagram account, or one of its posts"),
    from_url=urls.from_url,
    from_words=urls.from_words,
    http=Http(
        client=lazily("marqab.crawlers.instagram.api:InstagramApi"),
        key="meta_token",
        parse=parser.parse,
    ),
)
