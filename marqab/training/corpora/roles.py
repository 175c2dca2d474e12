"""The corpora that have a part of their own to play."""

# These measure models, so no model may learn from them.
TEST_ONLY = ("hatecheck", "qadi")
# Everyday posts in every dialect, which were not picked for any word.
ORDINARY = "qadi"
# Held-back rows with the guide's labels. The first two are random samples of real comments: one
# sets thresholds, and the other gives the reported figures. The third is from public dev splits.
TUNING, SAMPLE, RELABELLED = UNDER_GUIDE = ("tuning-comments", "real-comments", "relabelled")
