from marqab.crawlers.news import urls
from marqab.crawlers.platform import Http, Platform, lazily
from marqab.translation import N_

PLATFORM = Platform(
    name="news",
    title=N_("News"),
    from_url=urls.from_url,
    http=Http(client=lazily("marqab.crawlers.news.steps:NewsSites")),
    budget=1200,
    any_site=True,
)
