"""Says which groups a hateful text attacks, from those that it names and the model's own guess."""

from itertools import compress

import numpy as np
from numpy.typing import NDArray

from marqab.classifiers.card import Head, columns
from marqab.classifiers.scores import Matrix, logit
from marqab.groups import OTHER_GROUP

# Added to a group's logit, by the `Form` in which the text names it. Training adds the same, so the
# model learns only what the list cannot tell.
NAMING_EVIDENCE = np.array([0.0, 3.0, 4.5, 5.5, 7.0], np.float32)
# The logit of a group that the model has no answer for, such as one that a team has added.
_UNKNOWN_GROUP_LOGIT = -5.0
# Below this logit, even the likeliest group is a guess that should not be reported.
_LEAST_LOGIT = -2.5


def attacked_groups(
    scores: Matrix, forms: NDArray[np.int8], ids: list[str], heads: list[Head]
) -> list[list[str]]:
    """At least one group for each row. `forms` has a column for each of `ids`."""
    learnt = next((head.values for head in heads if head.name == "groups"), [])
    names = list(dict.fromkeys([*ids, *learnt]))
    logits = np.full((len(scores), len(names)), _UNKNOWN_GROUP_LOGIT)
    if learnt:
        logits[:, [names.index(name) for name in learnt]] = logit(
            scores[:, columns(heads)["groups"]]
        )
    logits[:, : len(ids)] += NAMING_EVIDENCE[forms]
    best = logits.max(1, keepdims=True)
    chosen = (logits >= np.minimum(best, 0)) & (best >= _LEAST_LOGIT)
    return [list(compress(names, row)) or [OTHER_GROUP] for row in chosen.tolist()]
