"""Names in the `state` table that more than one module reads."""

PROMOTIONS = "promoted_models"
# By id: the `names` and `spellings` that the team has given.
GROUP_EDITS = "group_edits"
# The models that scored posts before results named groups.
GROUPLESS_MODELS = "groupless_models"
FINGERPRINT = "key_fingerprint"
# Random, and carried by backups. A store that the first release made has none.
STORE_ID = "store_id"
