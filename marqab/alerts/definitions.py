"""What rules and channels have in common: a name, and errors that read as one sentence."""

from collections.abc import Iterable, Mapping
from typing import Annotated, Any, Self

from pydantic import AfterValidator, BaseModel, ConfigDict, StringConstraints, ValidationError

from marqab.errors import MarqabError
from marqab.storage.alerts.posts import known_names
from marqab.storage.store import Store
from marqab.translation import N_, Message
from marqab.validation import field_problem

_UNKNOWN = {
    "watch": N_("There is no watch named {name!r}; add it first."),
    "tag": N_("There is no tag named {name!r}; add it first."),
    "subject": N_("There is no subject named {name!r}; add it first."),
}


def _usable(name: str) -> str:
    # Names go into URL paths.
    if "/" in name or "\\" in name or not name.strip(".") or any(letter < " " for letter in name):
        raise ValueError(Message("A name is one line with no slash."))
    return name


Text = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=200)]
Name = Annotated[Text, AfterValidator(_usable)]


def check_names(store: Store, part: str, names: Iterable[str]) -> None:
    """A rule or a channel on a misspelt watch, tag or subject would stay silent for ever."""
    if unknown := set(names) - set(known_names(store)[part]):
        raise MarqabError(_UNKNOWN[part], name=min(unknown))


class Definition(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    @classmethod
    def parse(cls, values: Mapping[str, Any]) -> Self:
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            problem = error.errors()[0]
            raise MarqabError(field_problem({**problem, "loc": problem["loc"][:1]})) from None

    def changed(self, changes: Mapping[str, Any]) -> Self:
        return self.parse(self.values_with(changes))

    def values_with(self, changes: Mapping[str, Any]) -> dict[str, Any]:
        """A change to None puts the default back."""
        values = {**self.stored(), **changes}
        return {name: value for name, value in values.items() if value is not None}

    def stored(self) -> dict[str, Any]:
        return self.model_dump(mode="json", exclude_defaults=True)
