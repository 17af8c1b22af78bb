import json
import shutil

from ad_viewer.cli.main import main
from ad_viewer.imaging.formats.sources import JOURNAL
from ad_viewer.models.manifest import read_manifest
from ad_viewer.runtime.files import BUNDLED_MODEL
from trainer.cohort.labelling import CohortOptions, find_cohort
from trainer.data.intake import cohort_identity


def test_a_folder_of_format_1_is_evaluated_again(scans, tmp_path):
    data, out, manifest = tmp_path / "data", tmp_path / "out", read_manifest(BUNDLED_MODEL)
    for label, head in zip(("cn", "AD", "other"), sorted(scans.glob("ixi/*.gz")), strict=False):
        (data / label).mkdir(parents=True)
        shutil.copy(head, data / label)
    cohort = find_cohort(data, None, CohortOptions(classes=manifest.classes), 0)
    stored = {"evaluated model": manifest.identity, "scans or labels": cohort_identity(cohort)}
    (out / "cache").mkdir(parents=True)
    (out / "run.json").write_text(json.dumps({"format": 1, **stored, "finished": True}))
    assert main(["--evaluate", "--data", str(data), "--out", str(out)]) == 0
    lines = [json.loads(x) for x in (out / "cache" / JOURNAL).read_text().splitlines()]
    assert lines and not any(line["record"]["measures"] for line in lines)  # none are needed
    metrics = json.loads((out / "metrics.json").read_bytes())
    assert metrics["class_subjects"] == {"CN": 1, "MCI": 0, "AD": 1}
