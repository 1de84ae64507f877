"""Dates with a time zone, across a change of the clocks."""

from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import polars as pl
import pytest

import manylayer

LONDON, SYDNEY, TOKYO = map(ZoneInfo, ("Europe/London", "Australia/Sydney", "Asia/Tokyo"))
WINTER, SPRING = datetime(2024, 1, 2), datetime(2024, 3, 15)
FORMS = {
    "text": lambda table: {name: list(map(str, cells)) for name, cells in table.items()},
    "objects": dict,
    "frame": pl.DataFrame,
}


def stays(first, zone=LONDON, hour=0, other_zone=None):
    """Aware datetimes of one zone add and subtract by the local clock."""
    nights = [1 + 5 * n % 7 for n in range(40)]
    arrive = [(first + timedelta(n, hours=hour)).replace(tzinfo=zone) for n in range(40)]
    leave = [
        (a + timedelta(n)).replace(tzinfo=other_zone or zone)
        for a, n in zip(arrive, nights, strict=True)
    ]
    return {"arrive": arrive, "leave": leave, "nights": nights}


def with_hours(table):
    pairs = zip(table["arrive"], table["leave"], strict=True)
    hours = [(b.astimezone(UTC) - a.astimezone(UTC)) / timedelta(hours=1) for a, b in pairs]
    return {"arrive": table["arrive"], "leave": table["leave"], "hours": hours}


@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
@pytest.mark.parametrize(("zone", "hour"), [(LONDON, 0), (SYDNEY, 10)])
def test_days_between_local_dates_are_whole(form, zone, hour):
    for learned, checked in ((WINTER, SPRING), (SPRING, WINTER)):
        network = manylayer.learn(form(stays(learned, zone, hour)), "nights")
        assert network.concepts["nights"]["rule"] == "days(arrive, leave)"
        table = stays(checked, zone, hour)
        table["nights"][16] += 1
        assert network.check(form(table))["row"].to_list() == [17]


@pytest.mark.parametrize("options", [{}, {"other_zone": TOKYO}, {"other_zone": TOKYO, "hour": 9}])
def test_the_time_that_passed_is_between_instants(options):
    old, new = (FORMS["text"](with_hours(stays(first, **options))) for first in (WINTER, SPRING))
    network = manylayer.learn(old, "hours", settings={"hours": {"rule": "24*days(arrive, leave)"}})
    assert network.check(new).is_empty()


def test_local_dates_keep_their_clock_through_a_prediction(tmp_path):
    pl.DataFrame(FORMS["text"](stays(SPRING))).write_csv(path := tmp_path / "stays.csv")
    network = manylayer.learn(path, settings={"leave": {"rule": "arrive + nights"}})
    predicted = network.predict(path)
    assert predicted["leave"].to_list() == [one.date() for one in stays(SPRING)["leave"]]
    assert network.check(predicted).is_empty()
