from marqab.crawlers.facebook import api_parser, parser, signals, urls
from marqab.crawlers.platform import Browser, Http, Payloads, Platform, lazily
from marqab.translation import N_

PLATFORM = Platform(
    name="facebook",
    title=N_("Facebook"),
    aliases=("fb", "فيسبوك", "فايسبوك"),
    domains=("facebook.com", "fb.com", "fb.watch", "fb.me"),
    forms=N_("a Facebook page, group, post, photo, video, reel or hashtag"),
    from_url=urls.from_url,
    from_words=urls.from_words,
    behind=urls.behind,
    link=urls.post_url,
    payloads=Payloads(
        marks=rf'{parser.COMMENT}|{parser.FEEDBACK}|comet_sections"|legacy_fbid"|errorSummary"'
        r'|RelayPrefetchedStreamCache"|caa_login_form_data"|CometErrorRoot|fbtrace_id"'
        r'|code":\s*1\d{6}\b',
        parse=parser.parse,
        failure=lambda documents, status, body: signals.in_response(body, documents, status),
        encoded_ids=(parser.COMMENT, parser.FEEDBACK, parser.STORY),
    ),
    browser=Browser(
        home=urls.HOME,
        cookie="c_user",
        steps=lazily("marqab.crawlers.facebook.steps:FacebookVisit"),
        overheard=parser.overheard,
        audiences=parser.audiences,
        may_be_closed=lambda target: target.kind == "hashtag" or "/groups/" in target.url,
    ),
    http=Http(
        client=lazily("marqab.crawlers.facebook.api:PageApi"),
        key="meta_token",
        own_only=True,
        parse=api_parser.parse,
    ),
)
