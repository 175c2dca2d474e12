"""Pydantic's complaints about a field, as messages that can be translated."""

import re
from collections.abc import Mapping
from typing import Any

from marqab.translation import N_, Message, at

# By Pydantic's type of error. The placeholders are the names in its `ctx`.
_RULES = {
    "missing": N_("Field required."),
    "string_too_short": N_("Give at least {min_length} characters."),
    "string_too_long": N_("Give at most {max_length} characters."),
    "too_short": N_("Give at least {min_length} items."),
    "too_long": N_("Give at most {max_length} items."),
    **dict.fromkeys(("int_type", "int_parsing", "int_from_float"), N_("Give a whole number.")),
    **dict.fromkeys(("float_type", "float_parsing", "finite_number"), N_("Give a number.")),
    "greater_than_equal": N_("Give {ge} or more."),
    "greater_than": N_("Give more than {gt}."),
    "less_than_equal": N_("Give {le} or less."),
    "less_than": N_("Give less than {lt}."),
    **dict.fromkeys(("literal_error", "enum"), N_("Choose {expected}.")),
}


def field_problem(problem: Mapping[str, Any]) -> Message:
    """One item of `ValidationError.errors()`. A validator may raise `ValueError(Message(...))`."""
    context = problem.get("ctx", {})
    if "expected" in context:
        context = {"expected": re.split(", | or ", str(context["expected"]))}
    raised = next(iter(getattr(context.get("error"), "args", ())), None)
    if isinstance(raised, Message):
        rule = raised
    elif problem["type"] in _RULES:
        rule = Message(_RULES[problem["type"]], **context)
    else:
        reason = problem["msg"].removeprefix("Value error, ").rstrip(".")
        rule = Message("This is not valid ({reason}).", reason=reason)
    # A request's first step says only where the field was: body, query or path.
    field = ".".join(map(str, problem["loc"][1:] or problem["loc"]))
    return at(field, rule) if field else rule
