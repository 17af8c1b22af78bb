"""From a scan and a bundle to a Result."""

from collections.abc import Iterable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from dataclasses import replace
from functools import lru_cache
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from ad_viewer.analysis.result import Result, TileScore
from ad_viewer.analysis.selection import parse_slices
from ad_viewer.analysis.sizes import VOLUME_NAMES, sizes_of, volume_logs
from ad_viewer.analysis.visit import Visit
from ad_viewer.analysis.workup import Workup, work_up
from ad_viewer.anatomy.volumes import Anatomy
from ad_viewer.imaging.fingerprints import matching_pairs
from ad_viewer.imaging.gate.verdict import Refusal
from ad_viewer.imaging.readers import read_scan
from ad_viewer.imaging.scan import Array, Scan, UnreadableScanError
from ad_viewer.imaging.slicing.slices import Slices
from ad_viewer.imaging.slicing.tiles import cut_tiles
from ad_viewer.imaging.slicing.views import Level
from ad_viewer.models.manifest import BundleError, read_fingerprints, verify_bundle

if TYPE_CHECKING:
    from ad_viewer.models.ensemble import Ensemble


class Analyzer:
    """A bundle, ready for any number of scans. Raises BundleError for a damaged one."""

    def __init__(self, bundle: Path) -> None:
        self.bundle = bundle
        self.manifest = verify_bundle(bundle)
        if unknown := self.manifest.fusion.volumes.keys() - set(VOLUME_NAMES):
            raise BundleError(f"The model needs a volume that is not measured: {min(unknown)}.")
        self._trained_on = read_fingerprints(bundle)
        # Importing torch takes longer than reading and aligning a scan, so they overlap.
        loader = ThreadPoolExecutor(1, "model-loader")
        self._measurable = loader.submit(import_module, "ad_viewer.anatomy.measuring")
        self._loading: Future[Ensemble] = loader.submit(self._load)  # volumes need not wait for it
        self._segmenter = loader.submit(_load_segmenter)
        loader.shutdown(wait=False)

    @property
    def ensemble(self) -> "Ensemble":
        return self._loading.result()

    def wait_until_loaded(self) -> None:
        """After this no other thread is importing. Raises BundleError."""
        wait([self._segmenter])  # the loader's last task
        self._loading.result()

    def was_trained_on(self, visit: Visit) -> bool:
        if visit.fingerprint is None:
            return False
        return any(len(rows) for rows, _ in matching_pairs(visit.fingerprint, self._trained_on))

    def measure(self, workup: Workup) -> Visit:
        """Add the anatomy to the Visit. If that fails, it says so and the scores stand."""
        if not workup.visit.refusal:  # a refusal need not wait seconds for torch
            wait([self._measurable])  # had it failed, `measure` meets the same fault
        try:
            workup.measure()
        except Exception as error:
            note = f"The volumes could not be measured ({type(error).__name__}: {error})."
            warnings = (*workup.visit.warnings, note)
            workup.visit = replace(workup.visit, anatomy=Anatomy(note=note), warnings=warnings)
        return workup.visit

    def open(self, source: str, scan: Scan, volumes: bool = True) -> "Case":
        """Work the scan up for this model. One that fuses volumes measures them regardless."""
        workup = work_up(source, scan)
        if volumes:
            self.measure(workup)
        return Case(self, workup)

    def analyze(
        self,
        source: str | Path,
        slices: str | None = None,
        fusion: str | None = None,
        age: float | None = None,
        scan: Scan | None = None,
        sex: str | None = None,
        volumes: bool = True,
    ) -> Result:
        """A bad scan gives a refused or failed Result. Pass `scan` if it is already read."""
        spec = parse_slices(slices) if slices else None
        self.manifest.check_fusion(fusion or None)
        try:
            case = self.open(str(source), scan or read_scan(source, every_frame=False), volumes)
        except UnreadableScanError as error:
            return Result.failed(str(source), str(error), self.manifest)
        try:
            found = case.slices
            levels = spec.resolve(found.slicing, found.entropies) if spec and found else None
            result = case.result(levels)
        except Refusal as refusal:
            result = case.refused(refusal)
        age = result.age if age is None else age
        return replace(result, fusion=fusion or result.fusion, age=age, sex=sex or result.sex)

    def _load(self) -> "Ensemble":
        from ad_viewer.models.ensemble import Ensemble

        return Ensemble(self.bundle, self.manifest)


def _load_segmenter() -> None:
    from ad_viewer.anatomy.segmenter import warm_segmenter

    warm_segmenter()


@lru_cache(maxsize=1)
def warm_analyzer(bundle: Path, identity: str) -> Analyzer:
    """The process's one loaded model. The identity is in the key: a folder can be retrained."""
    analyzer = Analyzer(bundle)
    if analyzer.manifest.identity != identity:
        raise BundleError("The model's files changed while it was in use.")
    return analyzer


class Case:
    """One scan before one model. Each slice passes through the networks at most once."""

    def __init__(self, analyzer: Analyzer, workup: Workup) -> None:
        self._analyzer = analyzer
        self.workup = workup
        self.slices: Slices | None = None  # None when refused
        manifest, visit = analyzer.manifest, workup.visit
        self._known = self._bare = Result(
            visit,
            "scored",
            manifest,
            fusion=manifest.default_fusion,
            age=visit.patient.age,
            sex=visit.patient.sex,
        )
        try:
            slices = workup.slices(manifest.slicing, manifest.likeness)
            slices.check_coverage()
            self._known = replace(
                self._bare,
                grid=slices.world_grid,
                entropies=slices.entropies,
                default_selection=slices.default_selection(),
                partial=not slices.covered.keys() >= set(manifest.slicing.default_levels),
                trained_on=analyzer.was_trained_on(visit),
            )
            self.slices = slices
            if names := list(manifest.fusion.volumes):  # first, or the answer would change later
                logs = volume_logs([sizes_of(self.measure())], names)
                self._known = replace(self._known, volumes=logs)
        except Refusal as refusal:
            self._known = self.refused(refusal)

    def measure(self) -> Visit:
        return self._analyzer.measure(self.workup)

    def refused(self, refusal: Refusal) -> Result:
        return replace(self._bare, visit=self.workup.visit, status="refused", reason=refusal.reason)

    def result(self, levels: Iterable[Level] | None = None) -> Result:
        """The result on `levels`, of which the scan must cover one, or on the default ones."""
        self._known = replace(self._known, visit=self.workup.visit)  # perhaps measured since
        if not self.slices:
            return self._known
        asked = self._known.default_selection if levels is None else tuple(levels)
        missing, evidence = self._known.missing(asked), list(self._known.evidence)
        for view in self.slices.slicing.views:
            if tiles := cut_tiles(self.slices, view, missing):
                pixels = np.stack([image for _, image in tiles])
                logits, cams = self._analyzer.ensemble.run(view.name, pixels)
                evidence += [
                    TileScore(tile, logits[index], {m: cam[index] for m, cam in cams.items()})
                    for index, (tile, _) in enumerate(tiles)
                ]
        if not all(np.isfinite(item.logits[list(item.cams)]).all() for item in evidence):
            return self.refused(Refusal("The networks gave no finite score for this scan."))
        self._known = replace(self._known, evidence=tuple(evidence))
        return self._known.select(asked)

    def feature_maps(self, member: str, level: Level) -> list[tuple[str, Array]]:
        """(channel, row, column) maps after each stage, for the level's first tile; row 0 is up."""
        slices = self.slices
        if not slices or level not in slices.entropies:
            return []
        index = [spec.name for spec in self._analyzer.manifest.members].index(member)
        views = self._analyzer.manifest.members[index].views_in(slices.slicing)
        tiles = [tile for view in views for tile in cut_tiles(slices, view, [level])]
        return self._analyzer.ensemble.stages(index, tiles[0][1]) if tiles else []
