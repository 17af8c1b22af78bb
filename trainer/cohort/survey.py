"""What the mapping page learns about a folder. Everything here runs off the window's thread."""

import threading
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from PIL import Image

from ad_viewer.analysis.drawing.sections import Space, auto_window, to_grey
from ad_viewer.imaging.finding.discovery import Findings, search
from ad_viewer.imaging.formats.sources import PICTURE_SUFFIXES
from ad_viewer.imaging.readers import read_scan
from ad_viewer.imaging.scan import Array, UnreadableScanError
from ad_viewer.runtime.words import counted
from trainer.cohort.classes import check_class_sizes
from trainer.cohort.labelling import Cohort, CohortOptions, cohort_of
from trainer.cohort.problems import Problem, examples
from trainer.cohort.visits.origins import Origins

THUMBNAIL_SIDE = 64


@dataclass(frozen=True)
class Survey:
    data: Path
    labels: Path | None
    options: CohortOptions
    cohort: Cohort
    pictures: bool

    def subjects(self, label: str) -> int:
        return len({e.subject or e.source for e in self.cohort.entries if e.label == label})


class Surveyor:
    """Remembers what it has read, so that a change of column or class shows at once."""

    def __init__(self) -> None:
        self.origins = Origins()
        self._found: dict[Path, Findings] = {}
        self._sketches: dict[str, Array | str] = {}  # or why the picture cannot be read
        self._thumbnails: dict[str, Image.Image | None] = {}

    def survey(
        self,
        data: Path,
        labels: Path | None,
        options: CohortOptions,
        folds: int,
        outdated: threading.Event,
    ) -> Survey:
        found = self.findings(data, outdated)
        cohort = cohort_of(
            found.sources, data, labels, options, folds, found.passed_over, self.origins
        )
        kinds = {entry.source.lower().endswith(PICTURE_SUFFIXES) for entry in cohort.entries}
        pictures = kinds == {True}
        if pictures and cohort.usable and not all(entry.subject for entry in cohort.entries):
            self._group_pictures(cohort, folds, outdated.is_set)
        return Survey(data, labels, options, cohort, pictures)

    def findings(self, data: Path, outdated: threading.Event) -> Findings:
        if data not in self._found:
            self._found[data] = _search([data] if data.is_dir() else [], outdated)
        return self._found[data]

    def _group_pictures(self, cohort: Cohort, folds: int, outdated: Callable[[], bool]) -> None:
        """As training will: hundreds of pictures may prove to be two people."""
        from ad_viewer.imaging.fingerprints import fingerprint_sketch, sketch_picture
        from trainer.cohort.grouping import assign_subjects

        entries, sketches, unreadable = [], [], []
        for entry in cohort.entries:
            if outdated():
                return
            if entry.source not in self._sketches:
                try:
                    picture = read_scan(entry.source).volume[:, :, 0]
                    self._sketches[entry.source] = sketch_picture(picture)
                except UnreadableScanError as error:
                    self._sketches[entry.source] = str(error)
            if isinstance(sketch := self._sketches[entry.source], str):
                unreadable.append(f"{entry.name} ({sketch})")
            else:
                entries.append(entry)
                sketches.append(sketch)
        if unreadable:
            message = (
                f"Cannot read {counted(len(unreadable), 'picture')}: {examples(unreadable, 3)}"
            )
            remedy = "Replace them; until then they are left out."
            cohort.problems.append(Problem(message, remedy, fatal=not entries))
        if entries:
            prints = np.array([fingerprint_sketch(sketch) for sketch in sketches])
            groups = assign_subjects(entries, prints, np.array(sketches))
            subjects, labels = groups.subjects, [entry.label for entry in entries]
            cohort.entries = [replace(e, subject=s) for e, s in zip(entries, subjects, strict=True)]
            cohort.notes += groups.notes
            cohort.problems += check_class_sizes(labels, subjects, folds, cohort.classes)

    def thumbnail(self, source: str) -> Image.Image | None:
        if source not in self._thumbnails:
            try:
                self._thumbnails[source] = _thumbnail(source)
            except UnreadableScanError:
                self._thumbnails[source] = None
        return self._thumbnails[source]


def _search(folders: list[Path], outdated: threading.Event) -> Findings:
    """On a thread that can be abandoned: a whole disk, chosen by mistake, must hold up nothing."""
    found: list[Findings] = []
    thread = threading.Thread(target=lambda: found.append(search(folders)), daemon=True)
    thread.start()
    while thread.is_alive() and not outdated.is_set():
        thread.join(0.05)
    if not found:
        raise InterruptedError("the search did not finish")
    return found[0]


def _thumbnail(source: str) -> Image.Image:
    scan = read_scan(source)
    space, window = Space.acquired(scan), auto_window(scan)
    plane, index = scan.preview_slice()
    grey = to_grey(space.section(plane, index), window).swapaxes(0, 1)[::-1]
    size = np.array(space.size(plane))
    width, height = np.maximum(size * 2 * THUMBNAIL_SIDE / size.max(), 1).astype(int).tolist()
    shown = grey[:, ::-1] if scan.is_mirrored(plane) else grey
    return Image.fromarray(np.ascontiguousarray(shown)).resize((width, height)).convert("L")
