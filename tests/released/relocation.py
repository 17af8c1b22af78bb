"""Moves the stored files to another root, as if 0.1.0 had written them there.

It names scans by digests of their paths, sizes and times. Its formulas are repeated here, apart
from today's code, which must come to the same digests by itself.
"""

import hashlib
import json
import os
import shutil
from pathlib import Path

STORED = Path(__file__).parent / "stored"
NEUTRAL_ROOT = Path("/study")
BATCH_SCANS = ("head.nii.gz", "slice.png", "empty.nii")
_TIME_NS = 1_700_000_000 * 10**9
_TEXT = {".json", ".jsonl", ".csv", ".log", ".toml"}


def set_times(folder):
    """Git keeps no times, so every scan has the same one."""
    for file in folder.rglob("*"):
        os.utime(file, ns=(_TIME_NS, _TIME_NS))


def relocate(folder, old_root, new_root):
    """Rewrite the paths and their digests, in the files under `folder` and in their names."""
    changes = dict(zip(_names(folder, old_root), _names(folder, new_root), strict=True))

    def changed(text):
        for old, new in changes.items():
            text = text.replace(old.encode(), new.encode())
        return text

    for file in [path for path in folder.rglob("*") if path.is_file()]:
        if file.suffix in _TEXT:
            file.write_bytes(changed(file.read_bytes()))
        file.rename(file.with_name(changed(file.name.encode()).decode()))


def restore(root, sample):
    """The stored files under a new `root`. The batch's head is the sample scan."""
    shutil.copytree(STORED, root)
    shutil.copy(sample, root / "scans" / BATCH_SCANS[0])
    relocate(root, NEUTRAL_ROOT, root)
    for scans in ("pictures", "scans"):
        set_times(root / scans)
    return root


def _digest(value):
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:24]


def _names(folder, root):
    """Every string that depends on the root, in a fixed order."""
    facts = json.loads((folder / "facts.json").read_bytes())
    entries = []
    for entry in facts["entries"]:
        path = Path("pictures", entry["name"])
        stamp = [path.name, (folder / path).stat().st_size, _TIME_NS]
        entries.append(entry | {"source": _digest([str(root / path), None, [stamp]])})
        yield _digest([entries[-1]["source"], *facts["cache_settings"]])
    yield _digest(sorted(entries, key=str))
    for name in BATCH_SCANS:
        yield hashlib.sha256(os.fsencode(root / "scans" / name)).hexdigest()[:10]
    yield str(root)
