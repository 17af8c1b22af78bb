from ad_viewer.imaging.finding.discovery import search
from ad_viewer.imaging.formats.sources import OUTPUT_MARKER
from tests.imaging.formats.hospital import find_scans


def touch(root, *names):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(b"x")


def found(root, *paths, **options):
    return [source.removeprefix(f"{root}/") for source in find_scans(paths or [root], **options)]


def test_a_nested_folder_gives_each_scan_once(tmp_path):
    scans = ["a/T1.NII.GZ", "b/c/pair.hdr", "b/lone.img", "b/slice.png", "z.mgz"]
    touch(tmp_path, *scans, "b/c/pair.img", "a/._T1.nii.gz", ".git/x.nii", "a/T1.json", "DICOMDIR")
    assert found(tmp_path) == scans
    assert found(tmp_path, tmp_path / "a", tmp_path, tmp_path / "z.mgz") == scans


def test_links_are_followed_but_never_loop(tmp_path):
    touch(tmp_path, "data/real/x.nii", "elsewhere/y.nii")
    (tmp_path / "data/real/up").symlink_to(tmp_path / "data")
    (tmp_path / "data/alias").symlink_to(tmp_path / "data/real")
    (tmp_path / "data/linked").symlink_to(tmp_path / "elsewhere")
    (tmp_path / "data/self").symlink_to(tmp_path / "data/self")
    (tmp_path / "data/dangling.nii").symlink_to(tmp_path / "gone.nii")
    assert found(tmp_path, tmp_path / "data") == [
        "data/dangling.nii",
        "data/linked/y.nii",
        "data/real/x.nii",
    ]


def test_output_folders_are_passed_over(tmp_path):
    touch(tmp_path, "x.nii", "new/x.nii", "old/x.nii", f"old/{OUTPUT_MARKER}")
    assert found(tmp_path, exclude=[tmp_path / "new", tmp_path]) == ["x.nii"]


def test_what_is_given_by_name_is_kept_so_that_it_gets_a_reason(tmp_path):
    assert found(tmp_path, tmp_path / "absent.nii") == ["absent.nii"]


def test_each_dicom_series_is_a_scan(scans):
    sources = found(scans / "dicom")
    assert sources[0] == "philips_with_raw_data_object"
    assert sources[-2:] == ["transfer_syntaxes#9", "xa30_enhanced_t1"]
    assert len(sources) == 15


def test_our_own_results_and_the_table_in_use_are_not_worth_a_note(tmp_path):
    touch(tmp_path, "a.nii", "labels.csv", ".journal.jsonl", "results.csv", "evaluation/b.nii")
    touch(tmp_path / "evaluation", "metrics.json", "predictions.csv", "report.html")
    touch(tmp_path / "run", "run.json", "events.jsonl", "cache/a.npz", "model/plot.png")
    findings = search([tmp_path], exclude=[tmp_path / "labels.csv"])
    assert (len(findings.scans), findings.account) == (2, "")
    touch(tmp_path, "theirs/results.csv")
    assert search([tmp_path]).account == "2 files were passed over: 2 table."


def test_a_search_accounts_for_what_it_passed_over(tmp_path):
    touch(tmp_path, "a.nii", "a.json", "b/b.PAR", "b/b.REC", "c.mnc.gz", "notes.Surname", ".hidden")
    assert search([tmp_path]).account == (
        "5 files were passed over: 2 PAR/REC; 1 MINC; 1 JSON; 1 other."
    )
    assert search([tmp_path / "a.nii"]).account == ""
