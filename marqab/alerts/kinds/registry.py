"""Every kind of alert. Commands, forms, the API and the evaluator follow `KINDS`."""

from collections.abc import Mapping
from functools import reduce
from operator import or_
from typing import TYPE_CHECKING, Annotated, Any, Literal

import msgspec
from pydantic import BeforeValidator

from marqab.alerts.kinds.finding import Finding
from marqab.alerts.kinds.pile_on import PileOnRule
from marqab.alerts.kinds.rule import Rule
from marqab.alerts.kinds.silence import SilenceRule
from marqab.alerts.kinds.surge import SurgeRule
from marqab.alerts.kinds.threat import ThreatRule
from marqab.alerts.kinds.watchlist import WatchlistRule
from marqab.errors import MarqabError

_RULES: tuple[type[Rule], ...] = (SurgeRule, ThreatRule, PileOnRule, WatchlistRule, SilenceRule)

KINDS = {rule.findings[0].kind: rule for rule in _RULES}
_FINDINGS = {finding.reason: finding for rule in _RULES for finding in rule.findings}


def spelt(kind: str) -> str:
    """As the command line writes a kind, and as its built-in rule is named."""
    return kind.replace("_", "-")


def parse_rule(values: Mapping[str, Any]) -> Rule:
    return _rule_class(values).parse(values)


def _rule_class(values: Mapping[str, Any]) -> type[Rule]:
    if not isinstance(kind := values.get("kind"), str) or kind not in KINDS:
        raise MarqabError("Choose a kind of rule: {kinds}.", kinds=list(KINDS))
    for other, rule in KINDS.items():
        if foreign := (values.keys() & rule.options()) - KINDS[kind].options().keys():
            option = min(foreign)
            raise MarqabError(
                "Only a {kind} rule takes {option}.", kind=spelt(other), option=option
            )
    return KINDS[kind]


def parse_finding(values: Mapping[str, Any]) -> Finding:
    """From what `Finding.stored` gave."""
    finding = msgspec.convert({**values, "portions": ()}, _FINDINGS[values["reason"]], strict=False)
    portions = tuple(map(parse_finding, values.get("portions", ())))
    return msgspec.structs.replace(finding, portions=portions)


def _validated(values: Any) -> Any:
    try:
        return _rule_class(values).model_validate(values) if isinstance(values, Mapping) else values
    except MarqabError as error:
        raise ValueError(error.message) from None


if TYPE_CHECKING:
    KindName = str
    AnyRule = Rule
else:
    KindName = Literal[tuple(KINDS)]
    # For the API's schema.
    AnyRule = Annotated[reduce(or_, _RULES), BeforeValidator(_validated)]
