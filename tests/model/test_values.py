import pytest

from manylayer.language.operators.dates import FIRST_DAY, LAST_DAY
from manylayer.model.values import cell_text
from manylayer.tables.column import Field, Kind


@pytest.mark.parametrize(
    ("days", "text"),
    [
        (FIRST_DAY - 0.5, "-719162.5"),
        (FIRST_DAY, "0001-01-01"),
        (LAST_DAY, "9999-12-31"),
        (LAST_DAY + 0.5, "9999-12-31 12:00:00"),
        (LAST_DAY + 1, "2932897"),
    ],
)
def test_a_date_is_written_as_one_up_to_both_ends_of_the_calendar(days, text):
    assert cell_text(Field("until", Kind.DATE), days) == text
