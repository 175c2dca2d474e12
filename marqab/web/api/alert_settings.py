"""Alert rules, and the channels that alerts are sent to."""

from typing import Annotated, Any

from fastapi import APIRouter, Body, Query

from marqab.alerts import rules
from marqab.alerts.kinds.registry import AnyRule
from marqab.alerts.sending import channels
from marqab.alerts.sending.channels import Addressed, NewChannel, Url
from marqab.alerts.trial import MOST_DAYS, try_rule
from marqab.post import now
from marqab.web.api.alerts import Json, WordingDep
from marqab.web.dependencies import AuditDep, StoreDep, needs

router = APIRouter(prefix="/api/v1", tags=["alerts"])
MANAGE = [needs("manage")]
RuleBody = Annotated[AnyRule, Body()]


class ChannelChange(Addressed):
    url: Url | None = None


@router.get("/alert-rules", dependencies=[needs("read")])
def list_rules(store: StoreDep) -> list[AnyRule]:
    return rules.list_rules(store)


@router.post("/alert-rules", dependencies=MANAGE, status_code=201)
def add_rule(rule: RuleBody, store: StoreDep, audit: AuditDep) -> AnyRule:
    rules.add_rule(store, rule)
    audit("alert_rule.add", rule.name, kind=rule.kind)
    return rule


@router.patch("/alert-rules/{name}", dependencies=MANAGE)
def change_rule(
    name: str, changes: Annotated[dict[str, Any], Body()], store: StoreDep, audit: AuditDep
) -> AnyRule:
    """Takes any of a rule's fields but its name."""
    rule = rules.change_rule(store, name, changes)
    audit("alert_rule.change", name, fields=sorted(changes))
    return rule


@router.delete("/alert-rules/{name}", dependencies=MANAGE, status_code=204)
def remove_rule(name: str, store: StoreDep, audit: AuditDep) -> None:
    rules.remove_rule(store, name)
    audit("alert_rule.remove", name)


@router.post("/alert-trials", dependencies=MANAGE)
def try_on_history(
    rule: RuleBody,
    store: StoreDep,
    wording: WordingDep,
    days: Annotated[int, Query(ge=1, le=MOST_DAYS)] = 7,
) -> Json:
    """What the rule would have raised on the stored posts. Nothing is saved or sent."""
    return try_rule(store, rule, days, now()).as_json(wording)


@router.get("/alert-channels", dependencies=MANAGE)
def list_channels(store: StoreDep) -> list[Json]:
    """Without their URLs, which hold passwords and tokens."""
    return channels.describe_channels(store)


@router.post("/alert-channels", dependencies=MANAGE, status_code=201)
def add_channel(given: NewChannel, store: StoreDep, audit: AuditDep) -> Json:
    """A webhook's signing `secret` is shown only this once."""
    channel = channels.add_channel(store, given)
    audit("alert_channel.add", channel.name, service=channel.service, text=channel.include_text)
    return {"name": channel.name, "secret": channel.secret}


@router.patch("/alert-channels/{name}", dependencies=MANAGE, status_code=204)
def change_channel(name: str, given: ChannelChange, store: StoreDep, audit: AuditDep) -> None:
    changes = given.model_dump(exclude_unset=True, exclude_none=True)
    channel = channels.change_channel(store, name, changes)
    audit("alert_channel.change", name, service=channel.service, text=channel.include_text)


@router.delete("/alert-channels/{name}", dependencies=MANAGE, status_code=204)
def remove_channel(name: str, store: StoreDep, audit: AuditDep) -> None:
    """Messages that are still waiting for it are dropped."""
    channels.remove_channel(store, name)
    audit("alert_channel.remove", name)


@router.post("/alert-channels/{name}/test", dependencies=MANAGE, status_code=204)
def send_test(name: str, store: StoreDep, audit: AuditDep) -> None:
    """Sends a test message now. If the channel does not take it, the error says why."""
    from marqab.alerts.sending import delivery

    audit("alert_channel.test", channels.get_channel(store, name).name)
    delivery.send_test(store, name)
