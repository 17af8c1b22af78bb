"""What headers say of a pair, and how a change is worded."""

from datetime import date

import pytest

from ad_viewer.analysis.visit import Visit
from ad_viewer.analysis.visits import change_wording as words
from ad_viewer.analysis.visits.change import Change, VolumeChange
from ad_viewer.analysis.visits.pairing import (
    NotComparableError,
    check_identity,
    interval,
    protocol_differences,
)
from ad_viewer.imaging.identity import Patient, Protocol, Study

BORN = date(1950, 2, 3)


def on(day):
    return Visit("", study=Study(date=day and date.fromisoformat(day)))


@pytest.mark.parametrize(
    ("first", "second", "given", "years", "note"),
    [
        ("2020-03-14", "2022-03-14", None, 2, ""),
        ("2020-03-14", "2022-03-20", 2, 2.015, ""),
        ("2020-03-14", "2022-03-14", 5, 2, "not the 5 years given"),
        ("2020-03-14", "2020-03-14", None, 0, ""),
        ("2000-01-01", "2000-01-01", 3, 3, "The 3 years given are used"),
        (None, "2022-03-14", 1.5, 1.5, ""),
        ("2022-03-14", None, None, None, ""),
    ],
)
def test_the_dates_decide_the_interval(first, second, given, years, note):
    found = interval(on(first), on(second), given)
    assert found.years == pytest.approx(years, abs=0.003)
    assert note in "".join(found.notes) and bool(found.notes) == bool(note)


def test_dates_in_the_wrong_order_are_refused():
    with pytest.raises(NotComparableError, match=r"wrong order.*2022-03-14.*2020-03-14"):
        interval(on("2022-03-14"), on("2020-03-14"), 2)


@pytest.mark.parametrize(
    ("other", "notes"),
    [
        (Patient(), 0),
        (Patient("PATIENT, test", "004711", 74, "F", BORN), 0),
        (Patient("Test Patient", "9", None, "F", BORN), 1),  # another hospital
        (Patient("Test Married", "4711"), 1),
        (Patient("", "9", birth_date=BORN), 1),
    ],
)
def test_headers_that_can_be_one_persons_pass(other, notes):
    assert len(check_identity(Patient("Test Patient", "4711", 70, "F", BORN), other)) == notes


@pytest.mark.parametrize(
    ("other", "what"),
    [
        (Patient("Other Person", "9", birth_date=BORN), "name and ID"),
        (Patient("", "9"), "ID"),
        (Patient("Test Patient", "9", birth_date=date(1960, 1, 1)), "ID and date of birth"),
        (Patient("Other Person", "9", sex="M"), "name, ID and sex"),
    ],
)
def test_headers_of_two_people_are_refused_without_quoting_them(other, what):
    with pytest.raises(NotComparableError) as raised:
        check_identity(Patient("Test Patient", "4711", 70, "F", BORN), other)
    assert str(raised.value) == f"The headers name two different people: they differ in {what}."


def test_only_what_both_headers_give_can_differ():
    first = Protocol("SIEMENS", "Prisma", "1", 3, 2300, 2.98, 900, 9)
    assert not protocol_differences(first, Protocol())
    assert not protocol_differences(first, Protocol("Siemens", "Prisma", "", 2.89, 2300, 2.95))
    other = Protocol("SIEMENS", "Avanto", "2", 1.5, 2300, 2.98, 1000, 9)
    assert protocol_differences(first, other) == ["scanner", "field strength", "inversion time"]


def changed(percent, years, usual=-1.4, fluid=False):
    row = VolumeChange("it", "It", None, percent, 1.7, usual, None, fluid)
    return Change(Visit(""), Visit(""), "compared", years=years, volumes={"it": row})


@pytest.mark.parametrize(
    ("change", "text"),
    [
        (changed(-1.6, 0.5), "Within rescan noise"),
        (changed(-3, 1), "Like normal ageing"),
        (changed(-4.7, 1), "Faster than normal ageing"),
        (changed(-9, 5), "Like normal ageing"),
        (changed(-9, None), "Smaller, beyond rescan noise"),
        (changed(-9, 0.1), "Smaller, beyond rescan noise"),
        (changed(-9, 2, usual=None), "Smaller, beyond rescan noise"),
        (changed(9, 2), "Larger, beyond rescan noise"),
        (changed(12, 1, 3, fluid=True), "Faster than normal ageing"),
        (changed(-12, 1, 3, fluid=True), "Smaller, beyond rescan noise"),
    ],
)
def test_the_verdict_allows_for_noise_and_for_the_interval(change, text):
    assert words.verdict(change, "it").text == text


def test_a_short_interval_has_no_rate_and_says_so():
    assert changed(-3, 2).per_year("it") == -1.5
    assert [changed(-3, years).per_year("it") for years in (None, 0, 0.2)] == [None] * 3
    assert "73 days apart, which is too close" in words.interval_text(changed(-3, 0.2))
    assert list(map(words.signed_percent, (-0.04, 1.26, None))) == ["0.0%", "+1.3%", ""]
