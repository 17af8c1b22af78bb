"""Join OASIS-1's labels with FreeSurfer's volumes, which guide the bundled recipe's members.

Usage: python scripts/oasis_table.py LABELS_CSV FREESURFER_VOLUMES_CSV OUT_CSV
"""

import sys
from pathlib import Path

from ad_viewer.runtime.spreadsheet import write_csv
from trainer.segmenter.people import read_rows

if __name__ == "__main__":
    labels, volumes, out = map(Path, sys.argv[1:])
    by_visit = {row.pop("visit"): row for row in read_rows(volumes)}
    rows = [row | by_visit.get(row["scan"].split(".")[0], {}) for row in read_rows(labels)]
    write_csv(out, list(max(rows, key=len)), rows)
