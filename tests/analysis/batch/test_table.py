import openpyxl

from ad_viewer.analysis.batch.table import export_table
from ad_viewer.models.manifest import read_manifest
from ad_viewer.runtime.files import BUNDLED_MODEL
from tests.commands import read_rows


def test_exports_tell_truth_from_prediction_and_carry_the_subject(tmp_path):
    manifest = read_manifest(BUNDLED_MODEL)
    member, chances = manifest.members[0].name, {"CN": 0.1, "MCI": 0.2, "AD": 0.7}
    record = {"scan": "a", "label": "AD", "true_label": "CN", "subject": "007", "model": "m"}
    record |= {"probabilities": chances, "members": {member: chances}, "warnings": []}
    for name in ("a.xlsx", "a.csv"):
        export_table(tmp_path / name, manifest, [record | {"confounded_by": ["site", "age"]}])
    sheet = dict(zip(*openpyxl.load_workbook(tmp_path / "a.xlsx")["Results"].values, strict=True))
    assert (sheet["true_label"], sheet["predicted_label"], "label" in sheet) == ("CN", "AD", False)
    assert (sheet["subject"], sheet[f"{member}_p_AD"]) == ("007", 0.7)
    [row] = read_rows(tmp_path / "a.csv")
    assert (row["label"], row["subject"], row["confounded_by"]) == ("AD", "007", "site age")
