"""Each scan's tiles, cut once by the code that analysis uses, and cached on disk."""

import json
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path

import numpy as np

from ad_viewer import __version__
from ad_viewer.analysis.batch.content import Content, read_content, segmenter_identity
from ad_viewer.analysis.sizes import sizes_of
from ad_viewer.analysis.workup import Workup, work_up
from ad_viewer.imaging.formats.sources import split_source, stamps
from ad_viewer.imaging.gate.verdict import Refusal
from ad_viewer.imaging.readers import read_scan
from ad_viewer.imaging.scan import Array, UnreadableScanError
from ad_viewer.imaging.slicing.tiles import cut_tiles
from ad_viewer.imaging.slicing.views import Slicing, View
from ad_viewer.runtime.files import atomic_path, write_text
from trainer.jobs.run_folder import digest, settings_dump


@dataclass(frozen=True)
class TileRequest:
    source: str
    slicing: Slicing
    margin: float  # of a tile's side, kept all round for augmentation
    cache: Path
    measure: bool = False  # segment it too


@dataclass(frozen=True)
class Sample:
    """What is known of a prepared scan. Its tiles stay on disk."""

    key: str
    reason: str | None = None  # why it cannot be used
    tiles: dict[str, int] = field(default_factory=dict)  # by view, for those it covers whole
    age: float | None = None
    content: Content | None = None  # the key is no proof: two files can share size and time
    sex: str = ""
    sizes: dict[str, float] = field(default_factory=dict)  # see `sizes_of`

    def array(self, cache: Path, name: str) -> Array:
        return read_array(cache, self.key, name)


def read_array(cache: Path, key: str, name: str) -> Array:
    """A scan's fingerprint; for a picture also its sketch and thumbnail."""
    with np.load(cache / f"{key}.npz") as file:
        return file[name]


def margin_pixels(view: View, margin: float) -> int:
    return round(view.pixels * margin)


def read_tiles(cache: Path, key: str, view: str) -> Array:
    """(tile, side, side) in half precision, with the margin."""
    return np.load(cache / f"{key}.{view}.npy", mmap_mode="r")


def source_stamp(source: str) -> str:
    path, series = split_source(source)
    try:
        return digest([str(path.resolve()), series, stamps(path)])
    except OSError:  # reading it will name the cause
        return digest(source)


def prepare_sample(request: TileRequest) -> Sample:
    settings = [settings_dump(request.slicing), request.margin, __version__]
    settings += [segmenter_identity()] if request.measure else []
    key = digest([source_stamp(request.source), *settings])
    record = request.cache / f"{key}.json"
    stored = json.loads(record.read_bytes()) if record.exists() else {}
    known = Content(**stored["content"]) if stored.get("content") else None
    content = read_content(request.source, known)
    if known and content and known.digest == content.digest:
        return Sample(**stored | {"content": content})
    record.unlink(missing_ok=True)
    try:
        scan = read_scan(request.source, every_frame=False)
        sample = _cut(request, key, work_up(request.source, scan))
    except UnreadableScanError as error:
        return Sample(key, str(error))  # not cached: the cause may pass
    except Refusal as refusal:
        sample = Sample(key, refusal.reason)
    sample = replace(sample, content=content)
    write_text(record, json.dumps(asdict(sample)))  # last, so that it vouches for the rest
    return sample


def _cut(request: TileRequest, key: str, workup: Workup) -> Sample:
    slices = workup.slices(request.slicing)
    counts = {}
    for view in request.slicing.views:
        if not slices.covered.keys() >= set(request.slicing.levels_of(view)):
            continue
        levels = slices.default_selection() if view.default else slices.chosen(view)
        tiles = cut_tiles(slices, view, levels, margin_pixels(view, request.margin))
        with atomic_path(request.cache / f"{key}.{view.name}.npy") as scratch:
            np.save(scratch, np.array([pixels for _, pixels in tiles], np.float16))
        counts[view.name] = len(tiles)
    with atomic_path(request.cache / f"{key}.npz") as scratch:
        np.savez(scratch, allow_pickle=False, **workup.identifiers)
    visit = workup.measure() if request.measure else workup.visit
    return Sample(key, None, counts, visit.patient.age, None, visit.patient.sex, sizes_of(visit))
