from marqab.crawlers.platform import Browser, Http, Payloads, Platform, lazily
from marqab.crawlers.x import api_parser, parser, signals, urls
from marqab.translation import N_

PLATFORM = Platform(
    name="x",
    title=N_("X"),
    aliases=("twitter", "X (Twitter)", "Twitter/X", "X/Twitter", "تويتر", "إكس"),
    domains=("x.com", "twitter.com", "fxtwitter.com", "vxtwitter.com", "fixupx.com", "fixvx.com"),
    forms=N_("an X post, account, hashtag or search"),
    from_url=urls.from_url,
    from_words=urls.from_words,
    link=lambda thread, reply: urls.post_url(reply or thread),
    replies_are_posts=True,
    payloads=Payloads(
        marks='(?:tweet_results|rest_id|threaded_conversation_with_injections_v2|cursorType|tracing)"',
        parse=parser.parse,
        failure=lambda documents, status, body: signals.in_response(documents, status),
    ),
    browser=Browser(
        home=urls.HOME,
        cookie="auth_token",
        steps=lazily("marqab.crawlers.x.steps:XVisit"),
        overheard=parser.overheard,
        needs_screen=True,
    ),
    http=Http(
        client=lazily("marqab.crawlers.x.api:XApi"),
        key="x_token",
        parse=api_parser.parse,
        price=0.005,
        cap="x_monthly_cap",
        mirrors_deletions=True,
    ),
)
