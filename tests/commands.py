"""Run the real command, as a script would."""

import csv
import json
import subprocess

from ad_viewer.runtime.launch import self_command


def command(*arguments):
    return [*self_command(), *map(str, arguments)]


def run(*arguments, **options):
    return subprocess.run(command(*arguments), capture_output=True, text=True, **options)


def json_lines(text):
    return [json.loads(line) for line in text.splitlines()]


def read_rows(path):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))
