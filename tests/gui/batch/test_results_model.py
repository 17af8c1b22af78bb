import random
from pathlib import Path

from PySide6.QtCore import QPersistentModelIndex, Qt

from ad_viewer.analysis.batch.engine import Batch
from ad_viewer.analysis.exports import to_json
from ad_viewer.analysis.result import Result
from ad_viewer.gui.batch.results_model import ResultsModel
from ad_viewer.models.manifest import read_manifest
from ad_viewer.runtime.files import BUNDLED_MODEL


def test_ten_thousand_rows_stay_sorted_and_filtered_as_they_arrive(qapp):
    manifest, chance = read_manifest(BUNDLED_MODEL), random.Random(0).random
    records = [
        to_json(Result.failed(f"site-{n % 4}/{n}.nii", "Damaged.", manifest)) for n in range(10_000)
    ]
    for record in records[::3]:
        record.update(status="scored", reason=None, probabilities={"CN": chance()})
    rows = ResultsModel(None)
    rows.begin(Batch([], BUNDLED_MODEL, manifest), Path("/data"))
    rows.sort(rows.headings.index("CN"), Qt.SortOrder.DescendingOrder)
    rows.set_filter("SITE-1 .nii", "All scans")
    rows.add(records[:100])
    held, name = QPersistentModelIndex(rows.index(2, 0)), rows.record(2)["scan"]
    for first in range(100, len(records), 900):
        rows.add(records[first : first + 900])

    shown = [rows.record(row) for row in range(rows.rowCount())]
    expected = [record for record in records if record["scan"].startswith("site-1")]
    expected.sort(key=lambda record: -(record["probabilities"] or {"CN": -1})["CN"])
    assert shown == expected
    assert rows.record(held.row())["scan"] == name
    assert len(rows.records) == 10_000
