"""Draws each day's flagged share of hate on identity, with its 95% interval.

pip install "marqab[pandas]" matplotlib
python examples/hate_by_day.py hate-by-day.png
"""

import sys

from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

import marqab

with marqab.open() as store:
    days = store.rates(by="day")

figure = Figure(figsize=(8, 3.5), layout="constrained")
axes = figure.subplots()
axes.plot(days["day"], days["identity_rate"])
axes.fill_between(days["day"], days["identity_low"], days["identity_high"], alpha=0.2)
axes.set(title=f"Flagged as hate on identity, of {days['posts'].sum():,} posts", ylim=(0, None))
axes.yaxis.set_major_formatter(PercentFormatter(1))
figure.autofmt_xdate()
figure.savefig(sys.argv[1] if sys.argv[1:] else "hate-by-day.png", dpi=150)
