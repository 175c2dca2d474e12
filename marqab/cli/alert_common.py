"""What the alert commands share."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from marqab.cli.output import printable

if TYPE_CHECKING:
    from marqab.alerts.wording import Wording
    from marqab.storage.store import Store


def english(store: "Store") -> "Wording":
    from marqab.alerts.wording import Wording
    from marqab.storage.query.filters import time_zone

    return Wording(store, "en", time_zone(store.settings.timezone))


def given(options: Mapping[str, Any]) -> dict[str, Any]:
    """The options that were typed. An empty value, as in `--watch ""`, clears its field."""
    typed = {name: value for name, value in options.items() if value not in (None, (), [])}
    return {name: _cleared(value) for name, value in typed.items()}


def print_alerts(alerts: Sequence[Mapping[str, Any]]) -> None:
    for alert in alerts:
        lead = alert["findings"][0]
        head = f"{alert['id']}  {alert['state']}  " if alert["id"] else ""
        print(printable(f"{head}{alert['title']}\n    {lead['detail']} {lead['period']}"))


def _cleared(value: Any) -> Any:
    if isinstance(value, list | tuple):
        return [item for item in value if item]
    return None if value == "" else value
