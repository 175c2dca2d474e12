from datetime import timedelta

from marqab.crawlers.platform import Http, Payloads, Platform, lazily
from marqab.crawlers.youtube import parser, urls
from marqab.translation import N_

PLATFORM = Platform(
    name="youtube",
    title=N_("YouTube"),
    aliases=("yt", "يوتيوب"),
    domains=("youtube.com", "youtu.be", "youtube-nocookie.com"),
    forms=N_("a YouTube video or channel, by its @handle or its /channel/ address"),
    from_url=urls.from_url,
    from_words=urls.from_words,
    link=urls.video_url,
    payloads=Payloads(
        marks=r'(?:youtube#\w+|youtube\.\w+|commentEntityPayload|topLevelComment)"',
        parse=parser.parse,
        failure=lambda documents, status, body: parser.failure(documents, status),
    ),
    http=Http(
        client=lazily("marqab.crawlers.youtube.api:YouTubeApi"),
        key="youtube_key",
        kept_for=timedelta(days=30),
    ),
)
