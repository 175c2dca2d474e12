"""What the threat and watchlist rules find, post by post."""

from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime

from marqab.alerts.detection.terms import compiled_terms
from marqab.alerts.lifecycle.ledger import Sign
from marqab.alerts.rules import Rule
from marqab.storage.alerts.alerts import Finding
from marqab.storage.alerts.posts import Membership, Sighting


def least_violence(rules: Sequence[Rule]) -> float | None:
    """The score below which no post can matter to these rules, if there is one."""
    if any(rule.kind == "watchlist" for rule in rules):
        return None
    return min((rule.confidence for rule in rules), default=1.0)


def matches(
    rule: Rule,
    posts: Sequence[Sighting],
    memberships: Mapping[int, Membership],
    seen_at: datetime | None = None,
) -> Iterator[Sign]:
    """One sign for each post. With no `seen_at`, a post is seen as it is written."""
    covered = {id for id in {post.scope for post in posts} if rule.covers(memberships[id])}
    posts = [post for post in posts if post.scope in covered]
    for post, terms in _threats(rule, posts) if rule.kind == "threat" else _uses(rule, posts):
        time = min(post.time, seen_at or post.time)
        finding = Finding(
            key=f"terms/{rule.name}" if terms else f"threat/{rule.name}/{post.thread}",
            rule=rule.name,
            kind=rule.kind,
            reason="terms" if terms else "threat",
            scope=rule.scope,
            watches=rule.watches_of([memberships[post.scope]]),
            threads=(post.thread,),
            onset=time,
            start=time,
            last=seen_at or time,
            count=1,
            figures={} if terms else {"score": post.violence or 0, "confidence": rule.confidence},
            parts=terms,
            model=None if terms else post.model,
        )
        yield Sign(finding, (post.pk,))


def _threats(rule: Rule, posts: list[Sighting]) -> list[tuple[Sighting, tuple[str, ...]]]:
    return [(post, ()) for post in posts if (post.violence or 0) >= rule.confidence]


def _uses(rule: Rule, posts: list[Sighting]) -> list[tuple[Sighting, tuple[str, ...]]]:
    found = compiled_terms(rule.terms).find([post.text for post in posts])
    return [(post, terms) for post, terms in zip(posts, found, strict=True) if terms]
