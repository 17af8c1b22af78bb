"""The work on a scan that needs no bundle, done once. It yields the Visit, and slices on demand.

This is the only way from a scan to a network, for training and analysis alike.
"""

from abc import ABC, abstractmethod
from dataclasses import replace

from ad_viewer.analysis.visit import Visit
from ad_viewer.anatomy.volumes import Anatomy
from ad_viewer.imaging.fingerprints import fingerprint_scan, fingerprint_sketch, sketch_picture
from ad_viewer.imaging.gate.likeness import Likeness, check_picture, thumbnail
from ad_viewer.imaging.gate.verdict import Refusal
from ad_viewer.imaging.prepare import passed, prepare
from ad_viewer.imaging.scan import Array, Picture, Scan
from ad_viewer.imaging.slicing.slices import PictureSlices, Slices, VolumeSlices
from ad_viewer.imaging.slicing.views import Slicing


def work_up(source: str, scan: Scan) -> "Workup":
    """Align and check a scan. A refusal is not raised: it is part of the Visit."""
    return (PictureWorkup if isinstance(scan, Picture) else VolumeWorkup)(source, scan)


class Workup(ABC):
    """A scan in memory with its Visit. It stays in the process that made it; the Visit travels."""

    def __init__(self, source: str, scan: Scan) -> None:
        self.scan = scan
        self.visit = Visit(source, scan.patient, scan.study, scan.warnings, scan.sides_known)
        # What recognises the scan again, by name. It always includes "fingerprint", unless refused.
        self.identifiers: dict[str, Array] = {}
        try:
            self._examine()
            self.visit = replace(self.visit, fingerprint=self.identifiers["fingerprint"])
        except Refusal as refusal:
            self.visit = replace(
                self.visit, refusal=refusal.reason, quality=refusal.quality, to_mni=refusal.to_mni
            )

    def measure(self) -> Visit:
        """Add the anatomy to the Visit, once. A step of its own, since no score waits for it."""
        if self.visit.anatomy is None:
            found = Anatomy() if self.visit.refusal else self._anatomy()
            self.visit = replace(self.visit, anatomy=found)
        return self.visit

    @abstractmethod
    def _anatomy(self) -> Anatomy:
        """Only for a scan that is not refused."""

    @abstractmethod
    def slices(self, slicing: Slicing, likeness: Likeness | None = None) -> Slices:
        """The scan as a model sees it. Raises Refusal if that model may not judge it."""

    @abstractmethod
    def _examine(self) -> None:
        """Pass the gate or raise Refusal, and set `identifiers`."""

    def _raise_if_refused(self) -> None:
        if self.visit.refusal:
            raise Refusal(self.visit.refusal)


class VolumeWorkup(Workup):
    def _examine(self) -> None:
        prepared = prepare(self.scan)
        if prepared.registered:
            from ad_viewer.anatomy.damage import check_temporal_lobes  # brings torch along

            checks = [
                *prepared.quality.checks,
                check_temporal_lobes(prepared, self.scan.sides_known),
            ]
            prepared = replace(prepared, quality=passed(checks, prepared.to_mni))
        self.prepared = prepared
        self.visit = replace(self.visit, to_mni=prepared.to_mni, quality=prepared.quality)
        self.identifiers = {"fingerprint": fingerprint_scan(prepared)}

    def _anatomy(self) -> Anatomy:
        if not self.prepared.registered:
            return Anatomy(note="A slab of a few slices has no volumes.")
        from ad_viewer.anatomy.measuring import measure  # these bring torch along
        from ad_viewer.anatomy.segmenter import warm_segmenter

        return measure(warm_segmenter(), self.prepared)

    def slices(self, slicing: Slicing, likeness: Likeness | None = None) -> Slices:
        if slicing.pictures:
            raise Refusal("This model was trained on 2D pictures, and cannot judge a volume.")
        self._raise_if_refused()
        return VolumeSlices(slicing, self.prepared)


class PictureWorkup(Workup):
    def _examine(self) -> None:
        check_picture(self.scan)
        sketch = sketch_picture(self.scan.volume[:, :, 0])
        self.identifiers = {
            "fingerprint": fingerprint_sketch(sketch),
            "sketch": sketch,
            "thumbnail": thumbnail(self.scan),
        }

    def _anatomy(self) -> Anatomy:
        return Anatomy(note="A picture has no volumes.")

    def slices(self, slicing: Slicing, likeness: Likeness | None = None) -> Slices:
        if not slicing.pictures:
            raise Refusal("This is a picture. The model needs a 3D T1-weighted MRI of the brain.")
        self._raise_if_refused()
        if likeness:
            likeness.check(self.identifiers["thumbnail"])
        return PictureSlices(slicing, self.scan)
