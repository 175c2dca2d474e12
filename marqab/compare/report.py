"""A comparison as files: one self-contained page, and the same figures as JSON."""

import json
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined


def write_report(results: dict[str, Any], folder: Path) -> Path:
    """Write `report.html` and `results.json`, and return the page's path."""
    templates = Environment(
        loader=PackageLoader(__package__, "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    folder.mkdir(parents=True, exist_ok=True)
    text = json.dumps(results, ensure_ascii=False)
    (folder / "results.json").write_text(text, encoding="utf-8")
    page = folder / "report.html"
    page.write_text(templates.get_template("report.html").render(results), encoding="utf-8")
    return page


def summary(results: dict[str, Any]) -> list[dict[str, Any]]:
    """One row of a table for each system that ran."""
    return [
        {
            "label": task["label"],
            "system": system["system"],
            "split": system["split"],
            "accuracy": f"{system['accuracy']['value']:.3f}",
            "macro_f1": "{value:.3f} ({low:.3f} to {high:.3f})".format(**system["macro_f1"]),
            "f1_by_class": ", ".join(
                f"{each['class']} {each['f1']['value']:.2f}" for each in system["classes"]
            ),
            "seconds": system["seconds"],
        }
        for task in results["tasks"]
        for system in task["systems"]
        if "problem" not in system
    ]
