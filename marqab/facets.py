"""The ways to choose posts and to split their rates. Options and parameters follow `FACETS`."""

from dataclasses import dataclass, replace

from marqab.labels import CATEGORIES, DIALECTS, LANGUAGES, SCRIPTS
from marqab.translation import N_, Message

# The language of a post that has no words.
NO_LANGUAGE = "none"
# Between a kept column's name and its value.
KEPT_SEPARATOR = "="
STEPS = {"minute": 60, "quarter": 900, "hour": 3600, "day": 86400, "week": 604800, "month": 2678400}


@dataclass(frozen=True)
class Facet:
    # As an API parameter and as a value of `--by`.
    name: str
    # The field of `Filters` that holds the chosen values.
    field: str
    # The column of `posts` and `rollups` from which its values come; "" if it cannot be split by.
    column: str
    help: str
    # Its usual values, in the order in which they are shown.
    values: tuple[str, ...] = ()
    # Whether any other value is refused.
    closed: bool = False
    # On the command line, where that is not `--NAME`.
    option: str = ""
    # For one kept column: what comes before each of its values, as `region=`.
    prefix: str = ""

    @property
    def noun(self) -> Message:
        return Message("kept value") if self.field == "kept" else Message(self.name)

    def parameter(self, value: str) -> dict[str, str]:
        """The query that chooses the posts with this value."""
        return {KEPT.name: self.prefix + value} if self.prefix else {self.name: value}


_LANGUAGES = (*LANGUAGES, NO_LANGUAGE)
FACETS = (
    Facet(N_("dialect"), "dialects", "dialect", "Only this dialect.", DIALECTS, closed=True),
    Facet(N_("language"), "languages", "language", "Only ar, fr or en.", _LANGUAGES, closed=True),
    Facet(N_("script"), "scripts", "script", "Only this script, as arabizi.", SCRIPTS, closed=True),
    Facet(N_("platform"), "platforms", "platform", "Only this platform, as x or dataset:NAME."),
    Facet(N_("watch"), "watches", "scope", "Only this watch."),
    Facet(N_("tag"), "tags", "scope", "Only watches with this tag."),
    Facet(N_("subject"), "subjects", "scope", "Only posts that mention this subject."),
    Facet(N_("category"), "categories", "categories", "Only hate of this category.", CATEGORIES),
    Facet(N_("group"), "groups", "groups", "Only hate against this group, such as migrants."),
    Facet(N_("model"), "models", "model", "Only what this model scored.", option="--scored-by"),
    KEPT := Facet("where", "kept", "", "Only this value of a kept column, as region=Beirut."),
    LABEL := Facet(N_("label"), "labels", "", "Only this label, as hate, identity or violence."),
)
# What an address calls each field of `Filters`.
PARAMETER_OF = {facet.field: facet.name for facet in FACETS}
PARAMETER_OF |= {"search": "q", "thread_id": "thread", "since": "since", "until": "until"}
SPLITS = {facet.name: facet for facet in FACETS if facet.column}


def kept_entry(column: str, value: str) -> str:
    """A kept cell as it is stored, and as a filter names it."""
    return KEPT_SEPARATOR.join((" ".join(column.replace(KEPT_SEPARATOR, " ").split()), value))


def kept_split(column: str, name: str) -> Facet:
    return replace(KEPT, name=name, column="scope", prefix=kept_entry(column, ""))
