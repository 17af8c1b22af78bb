"""The checks of `--self-test` that need no window. `packaging/check.sh` runs all of them."""

from ad_viewer.cli.self_test.formats import check_formats
from ad_viewer.cli.self_test.hospital import check_dicom_results


def test_every_format_reads_back(tmp_path):
    assert check_formats(tmp_path) == "15 read back"


def test_a_zipped_series_comes_back_as_dicom_results(tmp_path):
    assert check_dicom_results(tmp_path).endswith("8 objects written")
