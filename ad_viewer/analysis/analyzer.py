"""From a scan and a bundle to a Result."""

from collections.abc import Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from ad_viewer.analysis.result import Result, TileScore
from ad_viewer.analysis.selection import parse_slices
from ad_viewer.imaging import fingerprints
from ad_viewer.imaging.gate.likeness import check_picture, thumbnail
from ad_viewer.imaging.gate.verdict import Refusal
from ad_viewer.imaging.measures import Anatomy
from ad_viewer.imaging.prepare import Prepared, prepare
from ad_viewer.imaging.readers import read_scan
from ad_viewer.imaging.scan import Array, Scan, UnreadableScanError
from ad_viewer.imaging.slicing.slices import Slices
from ad_viewer.imaging.slicing.tiles import cut_tiles
from ad_viewer.imaging.slicing.views import Level, Slicing
from ad_viewer.models.manifest import BundleError, read_fingerprints, verify_bundle

if TYPE_CHECKING:
    from ad_viewer.models.ensemble import Ensemble


def open_slices(slicing: Slicing, scan: Scan) -> Slices:
    """The gate and the preparation, for training and analysis alike. Raises Refusal."""
    if slicing.pictures:
        check_picture(scan)
        return Slices(slicing, scan, None)
    return Slices(slicing, scan, prepare(scan))


class Analyzer:
    """A bundle, ready for any number of scans. Raises BundleError for a damaged one."""

    def __init__(self, bundle: Path) -> None:
        self.bundle = bundle
        self.manifest = verify_bundle(bundle)
        self._trained_on = read_fingerprints(bundle)
        # Importing torch takes longer than reading and aligning a scan, so they overlap.
        loader = ThreadPoolExecutor(1, "model-loader")
        self._loading: Future[Ensemble] = loader.submit(self._load)
        loader.shutdown(wait=False)

    @property
    def ensemble(self) -> "Ensemble":
        return self._loading.result()

    def was_trained_on(self, scan: Scan, prepared: Prepared | None) -> bool:
        if prepared:
            own = fingerprints.fingerprint_scan(prepared)
        else:
            own = fingerprints.fingerprint_sketch(fingerprints.sketch_picture(scan.volume[:, :, 0]))
        return any(len(rows) for rows, _ in fingerprints.matching_pairs(own, self._trained_on))

    def open(self, name: str, scan: Scan) -> "Case":
        return Case(self, name, scan)

    def analyze(
        self,
        source: str | Path,
        slices: str | None = None,
        fusion: str | None = None,
        age: float | None = None,
        scan: Scan | None = None,
    ) -> Result:
        """A bad scan gives a refused or failed Result. Pass `scan` if it is already read."""
        spec = parse_slices(slices) if slices else None
        self.manifest.check_fusion(fusion or None)
        try:
            case = self.open(str(source), scan or read_scan(source))
        except UnreadableScanError as error:
            return Result.failed(str(source), str(error), self.manifest)
        try:
            found = case.slices
            levels = spec.resolve(found.slicing, found.entropies) if spec and found else None
            result = case.result(levels)
        except Refusal as refusal:
            result = case.refused(refusal)
        return replace(
            result, fusion=fusion or result.fusion, age=result.age if age is None else age
        )

    def _load(self) -> "Ensemble":
        from ad_viewer.models.ensemble import Ensemble

        return Ensemble(self.bundle, self.manifest)


@lru_cache(maxsize=1)
def warm_analyzer(bundle: Path, identity: str) -> Analyzer:
    """The process's one loaded model. The identity is in the key: a folder can be retrained."""
    analyzer = Analyzer(bundle)
    if analyzer.manifest.identity != identity:
        raise BundleError("The model's files changed while it was in use.")
    return analyzer


class Case:
    """One scan, aligned once, whose slices each pass through the networks at most once."""

    def __init__(self, analyzer: Analyzer, name: str, scan: Scan) -> None:
        self._analyzer = analyzer
        self.scan = scan
        self.slices: Slices | None = None  # None when refused
        manifest = analyzer.manifest
        self._known = self._bare = Result(
            scan=name,
            status="scored",
            manifest=manifest,
            scan_warnings=scan.warnings,
            sides_known=scan.sides_known,
            fusion=manifest.default_fusion,
            age=scan.patient.age,
        )
        try:
            slices = open_slices(manifest.slicing, scan)
            if manifest.likeness:
                manifest.likeness.check(thumbnail(scan))
            if prepared := slices.prepared:
                self._bare = replace(self._bare, quality=prepared.quality, to_mni=prepared.to_mni)
            slices.check_coverage()
            self._known = replace(
                self._bare,
                grid=slices.world_grid,
                entropies=slices.entropies,
                default_selection=slices.default_selection(),
                partial=not slices.covered.keys() >= set(manifest.slicing.default_levels),
                trained_on=analyzer.was_trained_on(scan, prepared),
                measures=Anatomy(slices).measures(),
            )
            self.slices = slices
        except Refusal as refusal:
            self._known = self.refused(refusal)

    def refused(self, refusal: Refusal) -> Result:
        return replace(
            self._bare,
            status="refused",
            reason=refusal.reason,
            quality=refusal.quality or self._bare.quality,
            to_mni=self._bare.to_mni if refusal.to_mni is None else refusal.to_mni,
        )

    def result(self, levels: Iterable[Level] | None = None) -> Result:
        """The result on `levels`, of which the scan must cover one, or on the default ones."""
        if not self.slices:
            return self._known
        asked = self._known.default_selection if levels is None else tuple(levels)
        missing, evidence = self._known.missing(asked), list(self._known.evidence)
        for view in self.slices.slicing.views:
            if tiles := cut_tiles(self.slices, view, missing):
                pixels = np.stack([image for _, image in tiles])
                logits, cams = self._analyzer.ensemble.run(view.name, pixels)
                evidence += [
                    TileScore(tile, logits[index], tuple(cam[index] for cam in cams))
                    for index, (tile, _) in enumerate(tiles)
                ]
        if not all(np.isfinite(item.logits).all() for item in evidence):
            return self.refused(Refusal("The networks gave no finite score for this scan."))
        self._known = replace(self._known, evidence=tuple(evidence))
        return self._known.select(asked)

    def feature_maps(self, member: str, level: Level) -> list[tuple[str, Array]]:
        """(channel, row, column) maps after each stage, for the level's first tile; row 0 is up."""
        slices = self.slices
        if not slices or level not in slices.entropies:
            return []
        index = [spec.name for spec in self._analyzer.manifest.members].index(member)
        tiles = [tile for view in slices.slicing.views for tile in cut_tiles(slices, view, [level])]
        return self._analyzer.ensemble.stages(index, tiles[0][1]) if tiles else []
