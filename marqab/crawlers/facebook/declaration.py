from marqab.crawlers.facebook import parser, signals, urls
from marqab.crawlers.platform import Browser, Payloads, Platform, lazily
from marqab.translation import N_

PLATFORM = Platform(
    name="facebook",
    title=N_("Facebook"),
    aliases=("fb", "فيسبوك", "فايسبوك"),
    domains=("facebook.com", "fb.com", "fb.watch", "fb.me"),
    forms="a Facebook page, group, post, photo, video, reel or hashtag",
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
    ),
    browser=Browser(
        home=urls.HOME,
        cookie="c_user",
        steps=lazily("marqab.crawlers.facebook.steps:FacebookVisit"),
    ),
)
