"""Names in the `state` table that more than one module reads."""

PROMOTIONS = "promoted_models"
# By id: the `names` and `spellings` that the team has given.
GROUP_EDITS = "group_edits"
FINGERPRINT = "key_fingerprint"
# Random, and carried by backups. A store that the first release made has none.
STORE_ID = "store_id"
