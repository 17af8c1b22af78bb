"""`--compare-runs`: two runs tested against each other, as a table or one line of JSON."""

import json
import sys
from argparse import Namespace
from pathlib import Path

from trainer.study.paired import TABLE_HEADINGS, ComparisonError, compare, method, table_rows


def compare_runs(arguments: Namespace) -> int:
    try:
        found = compare(*map(Path, arguments.paths))
    except ComparisonError as error:
        if arguments.json:
            print(json.dumps({"status": "failed", "reason": str(error)}))
        print(f"ad-viewer: {error}", file=sys.stderr)
        return 1
    if arguments.json:
        print(json.dumps({"status": "compared", "reason": None, **found}))
        return 0
    first, second = (run["folder"] for run in found["runs"])
    rows = [TABLE_HEADINGS, *table_rows(found)]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    table = ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
    heading = [f"First:  {first}", f"Second: {second}"]
    print(*heading, "", *table, "", found["verdict"], *found["notes"], method(found), sep="\n")
    return 0
