import pytest

from streamproc.errors import Mistake
from tests.formats.views import events, rejects

MOMENT_MS = 1_579_014_120_000  # 2020-01-14 15:02 UTC


def table(*times):
    return "type,user_id,time\n" + "".join(f'forget,u,"{time}"\n' for time in times)


def times(dump):
    return [event.time for event in events(dump)]


def test_every_spelling_of_one_moment(read):
    spellings = [
        *(f"1579014120{zeros}" for zeros in ("", ".0", "000", "000000", "000000000", ",0")),
        "1,579,014,120",
        "2020-01-14T15:02:00Z",
        "2020-01-14T15:02",
        "2020-01-14 15:02:00.000 UTC",
        "2020-01-14T20:32:00+05:30",
        "2020-01-14 10:02:00-0500",
        "2020-01-14 16:02:00+01",
        "20200114T150200Z",
        "2020-01-14 23:02:00 GMT+8",
        "2020/1/14 15:02",
        "14.01.2020 15:02",
        "14/01/20 3:02 PM",
        "14-Jan-2020 15:02:00",
        "January 14th, 2020 at 3:02 pm",
        "Tue Jan 14 15:02:00 +0000 2020",
        "Tue, 14 Jan 2020 15:02:00 GMT",
        "2020年1月14日 15:02",
    ]
    dump = read(table(*spellings))
    assert rejects(dump) == {}
    assert times(dump) == [MOMENT_MS] * len(spellings)


@pytest.mark.parametrize("zone", ["Asia/Shanghai", "+08:00"])
def test_the_time_zone_applies_only_to_times_without_an_offset(read, zone):
    dump = read(table("2020-01-14 23:02:00", "2020-01-14T15:02:00Z", 1579014120), timezone=zone)
    assert times(dump) == [MOMENT_MS] * 3


def test_utc_is_said_only_where_it_is_assumed(read):
    assert "read as UTC" in read(table("2020-01-14 15:02:00")).notes[0]
    assert not read(table("2020-01-14T15:02:00Z")).notes


def test_a_date_column_completes_a_time_of_day(read):
    assert times(read("type,user_id,date,time\nforget,u,2020-01-14,15:02:00\n")) == [MOMENT_MS]


@pytest.mark.parametrize("digits", ["202001141502", "20200114150200"])
def test_a_date_may_be_digits_alone(read, digits):
    assert times(read(f"id,user,time\n1,u,{digits}\n")) == [MOMENT_MS]


def test_small_times_are_seconds(read):
    assert times(read(table(0, "12,5"))) == [0, 12_500]
    assert times(read(table(30000, 40000.25))) == [30_000_000, 40_000_250]
    assert times(read("id,user,time\n1,u,20200114\n1,v,20200199\n")) == [20_200_114_000, 20_200_199_000]


def test_one_clear_date_settles_the_order_for_its_file(read):
    assert times(read(table("01/02/1970", "01/13/1970"))) == [86_400_000, 12 * 86_400_000]
    assert times(read(table("01/02/1970"), day_first=True)) == [31 * 86_400_000]


def test_an_hour_that_daylight_saving_repeats_is_not_guessed(read):
    dump = read(table("2020-10-25 02:30:00", "2020-01-14 16:02:00"), timezone="Europe/Berlin")
    assert times(dump) == [MOMENT_MS]
    assert "daylight saving" in rejects(dump)[2]


@pytest.mark.parametrize(
    ("content", "choices", "cause"),
    [
        (table("01/01/2020", "01/02/2020"), {}, ":3: '01/02/2020' is ambiguous.*--day-first"),
        (table("13/01/2020", "01/13/2020"), {}, "ambiguous"),
        (table(43844.62639, 43845.1), {}, "serial dates"),
        ("id,user,time\n1,u,43844\n", {}, "serial dates"),
        (table("1.57901E+12"), {}, "spreadsheet.* has rounded it"),
        (table("yesterday"), {}, "'yesterday' is not a date"),
        (table("2999-01-01"), {}, "in the future"),
        (table(1), {"timezone": "Mars/Base"}, "not a time zone"),
    ],
)
def test_unclear_times_are_refused(read, content, choices, cause):
    with pytest.raises(Mistake, match=cause):
        read(content, **choices)
