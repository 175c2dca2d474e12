"""The lists of alerts, watches and the audit log, as files."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import asdict
from functools import partial
from typing import Any

from fastapi import APIRouter, Response

from marqab.alerts.lifecycle.reading import list_alerts
from marqab.files.output.writers import FORMATS, write_table
from marqab.settings import Settings
from marqab.storage.access.audit_log import list_entries
from marqab.web.api.alerts import WordingDep
from marqab.web.api.watches import list_watches
from marqab.web.dependencies import AuditDep, SettingsDep, StoreDep, needs
from marqab.web.downloads import Format, download

router = APIRouter(prefix="/api/v1/export", tags=["files"], dependencies=[needs("export")])

MOST_ROWS = 50_000


@router.get("/alerts", response_class=Response)
def export_alerts(
    store: StoreDep, wording: WordingDep, audit: AuditDep, watch: str = "", format: Format = "csv"
) -> Response:
    """The newest 50,000."""
    columns = ("id", "state", "kinds", "watches", "opened_at", "resolved_at", "acknowledged_by")
    rows = (
        {column: getattr(alert, column) for column in columns}
        | {"title": wording.title(alert), "detail": wording.detail(alert.findings[0])}
        for alert in list_alerts(store, watch=watch, limit=MOST_ROWS)
    )
    audit("export.list", "alerts")
    return _table(store.settings, "alerts", format, rows)


@router.get("/watches", response_class=Response)
def export_watches(
    store: StoreDep, settings: SettingsDep, audit: AuditDep, format: Format = "csv"
) -> Response:
    """With each one's state and coverage."""
    audit("export.list", "watches")
    return _table(settings, "watches", format, map(asdict, list_watches(store, settings)))


@router.get("/audit-log", response_class=Response, dependencies=[needs("admin")])
def export_audit_log(
    store: StoreDep, audit: AuditDep, actor: str = "", action: str = "", format: Format = "csv"
) -> Response:
    """The newest 50,000 entries."""
    audit("export.list", "audit-log")
    rows = (
        asdict(entry) | {"details": json.dumps(entry.details, ensure_ascii=False)}
        for entry in list_entries(store, actor.strip(), action.strip(), limit=MOST_ROWS)
    )
    return _table(store.settings, "audit-log", format, rows)


def _table(
    settings: Settings, name: str, format: str, rows: Iterable[Mapping[str, Any]]
) -> Response:
    write = partial(write_table, rows=rows, columns=None, format=format)
    return download(settings, f"{name}.{format}", FORMATS[format], write)
