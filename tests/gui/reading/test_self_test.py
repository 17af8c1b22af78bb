"""The checks of `--self-test` that drive the main window."""

from ad_viewer.cli.self_test.reading import check_two_visits, check_worklist


def test_a_moved_copy_of_the_sample_shows_no_change(tmp_path):
    assert check_two_visits(tmp_path).startswith("a moved copy")


def test_findings_reach_a_new_window_and_the_export(asked, tmp_path):
    assert check_worklist(tmp_path).endswith("exported")
