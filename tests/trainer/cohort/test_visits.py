"""A label belongs to a visit."""

import datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.trainer.cohort.reading import reasons, said, visits
from trainer.cohort.labelling import CohortOptions, cohort_of
from trainer.cohort.visits.dates import read_dates

CN, AD = ("CN", 70), ("AD", 74)


def bids(*sessions, subject="sub-02"):
    return " ".join(f"{subject}/ses-{s}/anat/{subject}_ses-{s}_T1w.nii.gz" for s in sessions)


def tsv(text):
    return text.replace(",", "\t")


@pytest.mark.parametrize(
    "participants",
    ["participant_id,diagnosis,age,sex\nsub-02,CN,70,F", "participant_id\nsub-02", ""],
)
def test_a_sessions_file_gives_each_visit_its_own_label_and_age(make, participants):
    sessions = "session_id,Diagnosis,age\nses-M048,AD,74\nses-M000,CN,70\nses-M060,n/a,75"
    beside = {"sub-02/sub-02_sessions.tsv": tsv(sessions)}
    files = bids("M000", "M048", "M060", "M072")
    cohort = make(files, tsv(participants), name="participants.tsv", beside=beside)
    assert visits(cohort) == [CN, AD, None, None]
    assert [entry.session for entry in cohort.entries] == ["ses-M000", "ses-M048"]
    assert "no label: sub-02_sessions.tsv line 4" in reasons(cohort)


@pytest.mark.parametrize(
    ("sessions", "options", "expected"),
    [
        ("session_id,age\nses-1,70\nses-2,74", {}, [CN, None]),
        ("session_id,age\nses-1,70\nses-2,74", {"every_visit": True}, [CN, ("CN", 74)]),
        ("session_id,dx\nses-1,CN\nses-2,AD", {}, [CN, ("AD", None)]),
        ("session_id,dx,acq_time\nses-1,CN,1900-01-01T09:00\nses-2,AD,1904-01-02", {}, [CN, AD]),
    ],
)
def test_what_only_participants_tsv_says_is_of_the_first_visit(make, sessions, options, expected):
    beside = {"sub-02/sub-02_sessions.tsv": tsv(sessions)}
    table = tsv("participant_id,diagnosis,age\nsub-02,CN,70\nsub-03,AD,74")
    files = f"{bids(1, 2)} {bids(1, subject='sub-03')}"
    cohort = make(files, table, name="participants.tsv", beside=beside, **options)
    assert visits(cohort)[:2] == expected
    assert (visits(cohort)[2] == AD) == ("dx" not in sessions)


@pytest.mark.parametrize(
    ("files", "column", "first", "second"),
    [
        (bids("M000", "M048"), "session_id", "ses-M000", "ses-M048"),
        (bids("M00", "M48"), "VISCODE", "bl", "m48"),
        (bids("M000", "M048"), "Visit", "ADNI Screening", "ADNI1/GO Month 48"),
        (bids("M000", "M048"), "Month", "0", "48"),
        (bids("01", "02"), "session", "1", "2"),
        (bids("1", "2"), "Visit", "V1", "visit 2"),
        (bids("A", "B"), "session_id", "ses-a", "B"),
        (bids("20060418", "20100418"), "session_id", "ses-20060418", "ses-20100418"),
        (bids("20060418", "20100418"), "date", "18/04/2006", "20/04/2010"),
        ("sub-02/bl/t1.nii sub-02/m48/t1.nii", "visit", "Baseline", "Year 4"),
        ("sub-02_baseline.nii sub-02_followup.nii", "timepoint", "BL", "Follow-up"),
        ("sub-02_visit1.nii sub-02_visit_2.nii", "wave", "1.0", "2.0"),
        ("sub-02/1/t1.nii sub-02/2/t1.nii", "visit", "1", "2"),
        ("sub-02/T1/t1.nii sub-02/T2/t1.nii", "visit", "T1", "T2"),
        ("sub-02/early/t1.nii sub-02/late/t1.nii", "visit", "early", "late"),
        ("v1/sub-02.nii v2/sub-02.nii", "visit", "1", "2"),
        ("2006-04-18/sub-02.nii 2010-04-18/sub-02.nii", "visit date", "1 May 2006", "May 1, 2010"),
        ("sub-02_18.04.2006.nii sub-02_18.04.2010.nii", "date", "38825", "40286"),
        ("sub-02/04-18-2006-x/a.nii sub-02/05-01-2010-x/a.nii", "date", "1.5.06", "1.5.10"),
        ("sub-02/2006/04/18/a.nii sub-02/2010/04/18/a.nii", "date", "20060501", "20100501"),
    ],
)
def test_a_row_a_visit_is_joined_on_both_and_baseline_rows_keep_baseline_scans(
    make, files, column, first, second
):
    rows = [f"participant_id;{column};diagnosis;age", f"sub-02;{second};AD;74"]
    rows.append(f"sub-02;{first};CN;70")
    cohort = make(files, "\n".join(rows))
    assert visits(cohort) == [CN, AD]
    assert not cohort.problems
    assert visits(make(files, "\n".join(rows), filter={column: [first]})) == [CN, None]
    assert visits(make(files, "\n".join(rows[::2]))) == [CN, None]
    assert visits(make(files, "\n".join(rows[:2]))) == [None, AD]


def test_numbered_sessions_meet_named_visits_only_at_the_first(make):
    cohort = make(bids("01", "02"), "subject,VISCODE,dx,age\nsub-02,bl,CN,70\nsub-02,m48,AD,74")
    assert visits(cohort) == [CN, None]
    assert "ses-02; the table has bl, m48" in reasons(cohort)


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        (bids("M000", "M048"), [CN, None]),
        (bids("10", "2"), [None, CN]),
        (bids("post", "pre"), [None, CN]),
        (bids("A", "B"), [None, None]),
        ("sub-02/2006-04-18/a.nii sub-02/2006-04-25/a.nii sub-02/2006-09-01/a.nii", [CN, CN, None]),
        ("sub-02_MR_d0129.nii sub-02_MR_d0757.nii", [CN, None]),
        ("sub-02.nii sub-02_followup.nii", [CN, None]),
        ("sub-02/2015/a.nii sub-02/2019/a.nii", [CN, None]),
        (bids("M024"), [CN]),
        ("sub-02/ses-2/sub-02_ses-2_run-1.nii sub-02/ses-2/sub-02_ses-2_run-2.nii", [CN, CN]),
        ("sub-02/a.nii sub-02/b.nii", [CN, CN]),
    ],
)
def test_a_persons_only_row_is_of_their_first_visit(make, files, expected):
    table = "subject,label,age\nsub-02,CN,70"
    assert visits(make(files, table)) == expected
    assert visits(make(files, table, every_visit=True)) == [e or ("CN", None) for e in expected]


def test_someone_whose_baseline_scan_is_missing_does_not_get_the_baseline_label(make):
    files = f"{bids('M000', 'M048')} {bids('M048', subject='sub-03')}"
    assert visits(make(files, "subject,label,age\nsub-02,CN,70\nsub-03,CN,70")) == [CN, None, None]


def test_an_id_that_looks_like_a_visit_is_not_one(make):
    table = "subject,visit,label,age\nM012,bl,CN,70\nV2,bl,AD,74"
    assert visits(make("M012/a.nii V2/a.nii", table)) == [CN, AD]


@pytest.mark.parametrize(
    ("files", "second", "options", "expected"),
    [
        ("p1.nii", "AD", {}, [None]),
        ("p1.nii", "CN", {}, [("CN", None)]),
        ("p1.nii", "AD", {"filter": {"visit": "bl"}}, [CN]),
        ("p1.nii", "AD", {"filter": {"dx": "CN"}}, [None]),
        ("p1_a.nii p1_b.nii", "AD", {"filter": {"visit": "bl"}}, [None, None]),
        ("p1/2006-04-18/a.nii p1/2010-04-18/a.nii", "AD", {"filter": {"visit": "bl"}}, [CN, None]),
        ("p1/2006-04-18/a.nii p1/2010-04-18/a.nii", "CN", {}, [None, None]),
    ],
)
def test_a_scan_that_cannot_be_placed_among_the_visits(make, files, second, options, expected):
    table = f"subject,visit,dx,age\np1,bl,CN,70\np1,m48,{second},74"
    assert visits(make(files, table, **options)) == expected


ADNIMERGE = """RID,PTID,VISCODE,SITE,EXAMDATE,DX_bl,AGE,PTGENDER,DX,IMAGEUID,Years_bl
295,002_S_0295,bl,2,2006-05-09,CN,70,Male,CN,45108,0
295,002_S_0295,m06,2,2006-11-02,CN,70,Male,,40966,0.4846
295,002_S_0295,m48,2,2010-05-13,CN,70,Male,Dementia,,4.011
2,011_S_0002,bl,11,2005-09-08,CN,74.3,Male,CN,35475,0
"""


def adni(*days, image=13722):
    return " ".join(
        f"ADNI/002_S_0295/MP-RAGE/{day}_08_20_30.0/I{image + n}/"
        f"ADNI_002_S_0295_MR_MP-RAGE_br_raw_20140418193713091_S13408_I{image + n}.nii"
        for n, day in enumerate(days)
    )


@pytest.mark.parametrize("options", [{}, {"scan_column": "RID"}])
@pytest.mark.parametrize("image", [13722, 45108])
def test_adnimerge_is_joined_on_the_nearest_examination(make, image, options):
    files = adni("2006-04-18", "2006-11-02", "2008-05-01", "2010-05-20", image=image)
    cohort = make(files, ADNIMERGE, **options)
    assert visits(cohort) == [CN, None, None, ("Dementia", 74.01)]
    last = cohort.entries[1]
    assert (last.session, last.gap, last.site, last.row["AGE"]) == ("m48", 7, "2", "74.01")
    assert "within 180 days of it: the nearest, line 3, is 546 days away" in reasons(cohort)
    baseline = [CN, None, None, None]
    assert visits(make(files, ADNIMERGE, filter={"VISCODE": "bl"}, **options)) == baseline
    assert visits(make(files, ADNIMERGE, label_column="DX_bl", **options)) == baseline
    # The second scan is within the window of the baseline row, but a nearer scan is that visit's.
    assert visits(make(files, "\n".join(ADNIMERGE.split("\n")[:2]), **options)) == baseline


def test_the_age_grows_where_the_image_is_listed_too(make):
    table = "PTID,IMAGEUID,DX,AGE,Years_bl\n002_S_0295,13722,AD,70,4"
    assert visits(make(adni("2010-05-20"), table)) == [AD]


def test_adnimerge_beside_its_bids_conversion(make):
    cohort = make(bids("M000", "M048", subject="sub-ADNI002S0295"), ADNIMERGE)
    assert visits(cohort) == [CN, ("Dementia", 74.01)]


@pytest.mark.parametrize(
    "table",
    [
        "OASISID,days_to_visit,age at visit,CDRTOT\nOAS30001,0,70,0\nOAS30001,1461,74,0.5",
        "ADRC_ADRCCLINICALDATA ID,Subject,ageAtEntry,cdr\n"
        "OAS30001_ClinicalData_d0000,OAS30001,70,0\nOAS30001_ClinicalData_d1461,OAS30001,70,0.5",
    ],
)
@pytest.mark.parametrize("name", ["OAS30001_MR_d{}/anat2/t1.nii", "sub-OAS30001_ses-d{}_T1w.nii"])
def test_oasis_3_is_joined_on_the_nearest_day_within_the_window(make, table, name):
    files = " ".join(map(name.format, ("0129", "0757", "1400")))
    cohort = make(files, table)
    assert visits(cohort) == [("0", 70), None, ("0.5", 74)]
    assert [entry.gap for entry in cohort.entries] == [129, -61]
    assert "within 180 days" in cohort.notes[-1]
    assert visits(make(files, table, window_days=128)) == [None, None, ("0.5", 74)]


@pytest.mark.parametrize("days", ["1461", "1,461", "1.461", "1 461", "1461.0", "1,461.00"])
def test_days_may_have_a_thousands_separator(make, days):
    table = f"subject;days;dx;age\np;0;CN;70\np;{days};AD;74"
    assert visits(make("p_d0010.nii p_d1400.nii", table)) == [CN, AD]


def test_columns_named_as_the_baselines_are_not_a_follow_ups(make):
    table = "subject,dx,dx_bl,age_bl\nsub-02,AD,CN,70"
    assert visits(make(bids("M048"), table)) == [("AD", None)]
    assert visits(make("", table, label_column="dx_bl")) == [None]


@pytest.mark.parametrize(
    ("column", "first", "second", "later_age"),
    [("date", "2006-04-18", "2010-04-18", 74), ("visit", "bl", "m48", 74), ("visit", 1, 2, None)],
)
def test_an_age_that_never_changes_is_the_baselines(make, column, first, second, later_age):
    table = f"scan,subject,{column},dx,age\na,p,{first},CN,70\nb,p,{second},AD,70"
    assert visits(make("a.nii b.nii", table)) == [CN, ("AD", later_age)]


@pytest.mark.parametrize(("second", "expected"), [("AD", None), ("CN", CN)])
def test_a_scan_halfway_between_two_visits(make, second, expected):
    table = f"subject,date,dx,age\np,2020-03-21,{second},70.1\np,2020-03-01,CN,70"
    cohort = make("p/2020-03-11/a.nii", table)
    assert visits(cohort) == [expected]
    assert ("equally near" in reasons(cohort)) == (expected is None)


def test_day_and_month_are_never_guessed(make):
    table = "subject,date,dx,age\np,01/12/2020,CN,70\np,12/01/2020,AD,74"
    cohort = make("p/2020-12-02/a.nii", table)
    assert not cohort.usable and "data.date_order=dmy" in said(cohort)
    assert visits(make("", table, date_order="dmy")) == [CN]
    assert visits(make("", table, date_order="mdy")) == [AD]
    assert visits(make("", f"{table}\nq,01/25/2020,CN,70")) == [AD]


def test_dates_that_nothing_needs_may_be_ambiguous_and_others_can_be_ignored(make):
    assert visits(make("p.nii", "subject,date,dx,age\np,01/12/2020,CN,70")) == [CN]
    table = "subject,date,dx,age\nq,2001-01-01,CN,70"
    assert visits(make("q/2020-12-02/a.nii", table)) == [None, None]
    assert visits(make("", table, date_column="none")) == [None, CN]


def test_a_row_that_names_the_file_needs_no_date_to_agree(make):
    table = "scan,date,dx,age\np_2020-12-02.nii,2001-01-01,CN,70"
    assert visits(make("p_2020-12-02.nii", table)) == [CN]


DAYS = st.dates(datetime.date(1990, 1, 1), datetime.date(2030, 1, 1))
FORMS = "%Y-%m-%d", "%Y/%m/%d %H:%M", "%Y%m%d", "%d.%m.%y", "%d-%b-%Y", "%B %d, %Y", "%d%b%Y"


@given(DAYS, st.sampled_from(FORMS))
def test_a_date_reads_back(day, form):
    assert read_dates([text := day.strftime(form)], None) == {text: day}


@given(
    st.sets(st.integers(0, 2000), min_size=1, max_size=5),
    st.lists(st.integers(0, 2000), min_size=1, max_size=5, unique=True),
)
def test_a_scan_only_ever_gets_its_nearest_row(tmp_path_factory, scans, rows):
    folder = tmp_path_factory.mktemp("nearest")
    lines = [f"p,{day},at {day}" for day in rows]
    (folder / "labels.csv").write_text("\n".join(["subject,days,label", *lines]))
    day_of = {str(folder / f"p_d{day:04}.nii"): day for day in scans}
    cohort = cohort_of(list(day_of), folder, None, CohortOptions(), 0)
    expected = {}
    for source, day in day_of.items():
        best, second, *_ = *sorted((abs(day - row), row) for row in rows), (9999, 0)
        if best[0] <= 180 and best[0] < second[0]:
            expected[source] = f"at {best[1]}"
    assert {entry.source: entry.label for entry in cohort.entries} == expected
    assert len(cohort.exclusions) == len(scans) - len(expected)
