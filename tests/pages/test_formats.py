"""Numbers and dates are written as Unicode's CLDR has them, which Babel is asked for."""

from datetime import date, timedelta

import pytest
from babel.dates import format_date, format_timedelta
from babel.numbers import format_decimal

from marqab.post import now
from marqab.translation import LANGUAGES
from marqab.web.pages.formats import Formats


@pytest.mark.parametrize("language", LANGUAGES)
def test_numbers_days_and_ages_are_written_as_in_cldr(language):
    formats = Formats(language)
    for number in (0, 0.04, 999.96, 1234567.26):
        assert formats.number(number, 1) == format_decimal(number, "#,##0.0", locale=language)
    for day in (date(2026, month, 2 * month) for month in range(1, 13)):
        assert formats.day(day) == format_date(day, "d MMM y", locale=language)
    for hours in (-1 / 12, -0.25, -2, -5, -13, -48, -500, -3000, -30_000, 2, 72):
        gap = timedelta(hours=hours)
        assert formats.ago(now() + gap) == format_timedelta(
            gap, add_direction=True, locale=language
        )
