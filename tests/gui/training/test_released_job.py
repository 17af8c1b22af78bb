"""A job record of 0.1.0, from `tests/released`."""

from ad_viewer.runtime.files import SAMPLE_SCAN
from tests.released.relocation import restore


def test_it_shows_with_its_progress_and_can_be_resumed(window, tmp_path, monkeypatch):
    root = restore(tmp_path / "study", SAMPLE_SCAN)
    monkeypatch.setenv("XDG_STATE_HOME", str(root / "state"))
    window.training.show_jobs()
    jobs = window.training.jobs
    assert [jobs.table.item(0, column).text() for column in (0, 1)] == ["Planes", "Cancelled"]
    assert jobs.resume.isVisible()
    assert jobs.folder.isVisible()
    assert window.training.queue.status(jobs.job).epochs_read == 7
    assert "Running the backbones" in jobs.job.log_tail()
