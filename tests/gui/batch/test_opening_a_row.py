from dataclasses import replace

import pytest

from ad_viewer.analysis.batch.engine import Batch
from ad_viewer.analysis.batch.job import Started
from ad_viewer.analysis.exports import to_json
from ad_viewer.gui.batch import BatchDialog
from ad_viewer.runtime.files import BUNDLED_MODEL, SAMPLE_SCAN
from tests.gui.driving import answer, open_scan, shown_dialog, wait_for_scan


def open_row(window, record, manifest):
    window.commands["batch"].trigger()
    dialog = shown_dialog(window, BatchDialog)
    dialog.begin(Started(Batch([record["scan"]], BUNDLED_MODEL, manifest), []))
    dialog.add([record | {"true_label": None, "reused": False}])
    dialog.table.doubleClicked.emit(dialog.rows.index(0, 0))
    return dialog


@pytest.mark.parametrize("levels", [None, 3])
def test_the_window_shows_the_rows_verdict(qtbot, window, sample_result, levels):
    row = sample_result.select(sample_result.highest_entropy(levels)) if levels else sample_result
    record = to_json(replace(row, age=88.5, fusion="mean" if levels else row.fusion))
    assert record["probabilities"] != sample_result.probabilities
    open_row(window, record, sample_result.manifest)
    wait_for_scan(qtbot, window)
    answer(window, sample_result)
    assert to_json(window.session.analysis.result) == record
    assert window.side.age.text() == "88"

    open_scan(qtbot, window, SAMPLE_SCAN)  # the next scan is not judged at that row's age
    answer(window, sample_result)
    assert window.session.analysis.result.probabilities == sample_result.probabilities


def test_a_row_of_a_model_that_was_since_retrained_does_not_open(window, sample_result):
    dialog = open_row(window, to_json(sample_result) | {"model": "before"}, sample_result.manifest)
    assert window.session.source is None
    assert "model has changed" in dialog.status.text()
