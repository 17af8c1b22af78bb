"""The study and images that a result joins, and the marks that all its objects carry.

highdicom demands more of a source than hospitals deliver, and quotes names in its warnings. So it
builds on nameless stand-ins, one a plane, and `Origin.stamp` then puts the real study in place.
"""

import hashlib
import uuid
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from pydicom import config
from pydicom.datadict import dictionary_VR
from pydicom.dataset import Dataset, FileMetaDataset
from pydicom.uid import ExplicitVRLittleEndian, MRImageStorage
from pydicom.valuerep import DS, validate_value

from ad_viewer import __version__
from ad_viewer.imaging.formats.dicom.demographics import text
from ad_viewer.imaging.formats.dicom.originals import SourceImages, SourcePlane
from ad_viewer.imaging.scan import Array, Scan

MAKER = "AD Viewer"
EQUIPMENT: dict[str, Any] = {
    "manufacturer": MAKER,
    "manufacturer_model_name": MAKER,
    "software_versions": __version__,
    "device_serial_number": "1",
}
_ALWAYS = (  # present even if empty
    *("PatientName", "PatientID", "PatientBirthDate", "PatientSex", "StudyDate", "StudyTime"),
    *("StudyID", "AccessionNumber", "ReferringPhysicianName"),
)
_IF_KNOWN = ("IssuerOfPatientID", "PatientAge", "StudyDescription")
_AS_THEY_ARE = ("PatientName", "PatientID", "AccessionNumber")  # archives match on these
_LPS = np.array([-1, -1, 1])


def derived_uid(*facts: object) -> str:
    """The same facts give the same UID, so that an archive knows what it already holds."""
    digest = hashlib.sha256()
    for fact in facts:
        raw = (
            np.ascontiguousarray(fact).data
            if isinstance(fact, np.ndarray)
            else ascii(fact).encode()
        )
        digest.update(hashlib.sha256(raw).digest())
    return f"2.25.{uuid.UUID(bytes=digest.digest()[:16], version=5).int}"


@dataclass(frozen=True, eq=False)
class Origin:
    images: SourceImages
    scan: Scan

    def uid(self, *content: object) -> str:
        return derived_uid(self._identity, __version__, *content)

    def series(self, kind: int, *content: object) -> dict[str, Any]:
        """highdicom's arguments for the first object of a new series. `kind` is 1 to 9."""
        number = abs(self.scan.study.series_number or 0) % 10**7
        series = self.uid(kind, *content)
        return {
            "series_instance_uid": series,
            "series_number": 9000 + 10 * number + kind,
            "sop_instance_uid": derived_uid(series, 1),
            "instance_number": 1,
        }

    @cached_property
    def study_uid(self) -> str:
        return self._given("StudyInstanceUID")

    @cached_property
    def series_uid(self) -> str:
        return self._given("SeriesInstanceUID")

    @cached_property
    def stand_ins(self) -> list[Dataset]:
        """A classic image for each plane, whatever kind of object holds it."""
        columns, rows, _ = self.images.grid.shape
        spacing = self.images.grid.spacing
        across, down, through = self.images.grid.affine[:3, :3].T * _LPS
        across, down = across / spacing[0], down / spacing[1]
        common = dict.fromkeys(_ALWAYS, "") | {
            "SOPClassUID": MRImageStorage,
            "Modality": "MR",
            "StudyInstanceUID": self.study_uid,
            "SeriesInstanceUID": self.series_uid,
            "FrameOfReferenceUID": self._given("FrameOfReferenceUID"),
            "Rows": rows,
            "Columns": columns,
            "ImageOrientationPatient": _decimals([*across, *down]),
            "PixelSpacing": _decimals(spacing[[1, 0]]),
            "SliceThickness": _decimals([abs(through @ np.cross(across, down))])[0],
        }
        made = []
        for number, plane in enumerate(self.images.planes):
            image = dataset(**common)
            image.file_meta = FileMetaDataset()
            image.file_meta.TransferSyntaxUID = ExplicitVRLittleEndian
            image.SOPInstanceUID = f"2.25.{number + 1}"
            image.ImagePositionPatient = _decimals(plane.position)
            made.append(image)
        return made

    def plane_of(self, reference: Dataset) -> SourcePlane:
        """The plane whose stand-in a reference names."""
        return self.images.planes[int(reference.ReferencedSOPInstanceUID.rpartition(".")[2]) - 1]

    def reference(self, index: int) -> Dataset:
        """An item that names one of `images.datasets`."""
        image, item = self.images.datasets[index], Dataset()
        item.ReferencedSOPClassUID = text(image, "SOPClassUID") or MRImageStorage
        item.ReferencedSOPInstanceUID = text(image, "SOPInstanceUID") or self.uid("image", index)
        return item

    def references(self) -> list[Dataset]:
        items = map(self.reference, range(len(self.images.datasets)))
        return list({item.ReferencedSOPInstanceUID: item for item in items}.values())

    def references_by_series(self) -> list[Dataset]:
        """Some anonymisers give every image a series of its own."""
        by_series: dict[str, dict[str, Dataset]] = {}
        for index, image in enumerate(self.images.datasets):
            item, uid = self.reference(index), text(image, "SeriesInstanceUID") or self.series_uid
            by_series.setdefault(uid, {})[item.ReferencedSOPInstanceUID] = item
        return [
            dataset(SeriesInstanceUID=uid, ReferencedInstanceSequence=list(items.values()))
            for uid, items in by_series.items()
        ]

    def stamp(self, made: Dataset, what: str) -> Dataset:
        """Put an object into the source's study, marked as research and as derived."""
        made.SpecificCharacterSet = "ISO_IR 192"  # UTF-8 holds any name
        made.update(dataset(**self._study))
        made.SeriesDescription = f"{MAKER} {what} (derived, research use only)"
        made.ContentQualification = "RESEARCH"
        made.pop("ContributingEquipmentSequence", None)  # it would describe the stand-ins
        return made

    @cached_property
    def _study(self) -> dict[str, str]:
        source = self.images.datasets[0]
        found = {keyword: _valid(source, keyword) for keyword in (*_ALWAYS, *_IF_KNOWN)}
        found["PatientSex"] = "O" if found["PatientSex"] == "O" else self.scan.patient.sex
        if text(source, "PatientIdentityRemoved").upper() == "YES":
            method = _valid(source, "DeidentificationMethod") or "As in the source images"
            found |= {"PatientIdentityRemoved": "YES", "DeidentificationMethod": method}
        return {keyword: value for keyword, value in found.items() if value or keyword in _ALWAYS}

    @cached_property
    def _voxels(self) -> str:
        return derived_uid(self.scan.volume, self.scan.affine.round(3).tolist())

    @cached_property
    def _identity(self) -> str:
        images = [text(image, "SOPInstanceUID") for image in self.images.datasets]
        return derived_uid(self._voxels, self._study, self.study_uid, self.series_uid, images)

    def _given(self, keyword: str) -> str:
        """The source's own UID, or a lasting one where an anonymiser has left none."""
        return text(self.images.datasets[0], keyword) or derived_uid(self._voxels, keyword)


def dataset(**values: Any) -> Dataset:
    made = Dataset()
    for keyword, value in values.items():
        setattr(made, keyword, value)
    return made


def _valid(source: Dataset, keyword: str) -> str:
    """The source's value, or none if it is malformed."""
    value, kind = text(source, keyword), dictionary_VR(keyword)
    if keyword in _AS_THEY_ARE:
        return value
    value = value.replace({"DA": ".", "TM": ":"}.get(kind, "\0"), "")  # as ACR-NEMA wrote them
    try:
        validate_value(kind, value.encode() if kind == "LO" else value, config.RAISE)
    except ValueError:
        return ""
    return "" if kind in ("DA", "TM") and "-" in value else value


def _decimals(numbers: Iterable[float] | Array) -> list[Any]:
    return [DS(round(float(number), 10) + 0.0, auto_format=True) for number in numbers]
