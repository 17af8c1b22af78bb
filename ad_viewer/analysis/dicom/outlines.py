"""The outlines as a DICOM segmentation, plane for plane on the source images."""

import highdicom as hd
import numpy as np
from pydicom.dataset import Dataset
from pydicom.sr.codedict import codes

from ad_viewer import __version__
from ad_viewer.analysis.dicom.origin import EQUIPMENT, MAKER, Origin
from ad_viewer.analysis.dicom.terms import SIDE_TERMS, own_scheme, tissue_term
from ad_viewer.analysis.drawing.palette import OUTLINE_COLOURS
from ad_viewer.anatomy.structures import NUMBERS, STRUCTURES, Structure
from ad_viewer.anatomy.volumes import Anatomy
from ad_viewer.imaging.scan import Grid


def segmentation(origin: Origin, anatomy: Anatomy) -> Dataset:
    """Binary, which every viewer reads. DICOM counts segments from 1 without gaps."""
    assert anatomy.labels is not None
    columns, rows, _ = origin.images.grid.shape
    labels = np.empty((len(origin.images.planes), rows, columns), np.uint8)
    for index, plane in enumerate(origin.images.planes):
        affine = origin.images.grid.affine[:, [2, 1, 0, 3]]
        affine[:3, 3] = np.multiply(plane.position, (-1, -1, 1))  # also between the grid's slices
        labels[index] = anatomy.labels.on(Grid((1, rows, columns), affine))[0]
    counts = sum(np.bincount(plane.ravel(), minlength=NUMBERS) for plane in labels)
    present = [structure for structure in STRUCTURES if np.asarray(counts)[structure.number]]
    to_segment = np.zeros(NUMBERS, np.uint8)
    to_segment[[structure.number for structure in present]] = range(1, len(present) + 1)
    series = origin.series(3, labels, sorted(anatomy.withheld.items()))
    made = hd.seg.Segmentation(
        origin.stand_ins,
        to_segment[labels],
        hd.seg.SegmentationTypeValues.BINARY,
        [
            _describe(number, structure, anatomy, origin.uid(series["sop_instance_uid"], number))
            for number, structure in enumerate(present, start=1)
        ],
        content_label="BRAIN",
        content_description="Automatic outlines. Research use only.",
        coding_schemes=[own_scheme()],
        **series,
        **EQUIPMENT,
    )
    _refer_to_the_real_images(made, origin)
    return origin.stamp(made, "outlines")


def _describe(
    number: int, structure: Structure, anatomy: Anatomy, uid: str
) -> hd.seg.SegmentDescription:
    tissue, side = structure.tissue, structure.side
    made = hd.seg.SegmentDescription(
        number,
        f"{side.title()} {tissue.title.lower()}" if side else tissue.title,
        codes.SCT.AnatomicalStructure,
        tissue_term(tissue),
        hd.seg.SegmentAlgorithmTypeValues.AUTOMATIC,
        hd.AlgorithmIdentificationSequence(MAKER, codes.DCM.ArtificialIntelligence, __version__),
        tracking_uid=uid,
        tracking_id=structure.key,
        display_color=hd.color.CIELabColor.from_rgb(
            *bytes.fromhex(OUTLINE_COLOURS[tissue.key][1:])
        ),
    )
    if side:
        kind = made.SegmentedPropertyTypeCodeSequence[0]
        kind.SegmentedPropertyTypeModifierCodeSequence = [
            hd.sr.CodedConcept.from_code(SIDE_TERMS[side])
        ]
    if reason := anatomy.withheld.get(structure.key):
        made.SegmentDescription = f"Do not measure this outline. {reason}"
    return made


def _refer_to_the_real_images(made: Dataset, origin: Origin) -> None:
    frames = made.PerFrameFunctionalGroupsSequence
    items = (frame.DerivationImageSequence[0].SourceImageSequence[0] for frame in frames)
    for item in {id(each): each for each in items}.values():  # a plane's frames share one
        plane = origin.plane_of(item)
        item.update(origin.reference(plane.dataset))
        if plane.frame and (origin.images.datasets[plane.dataset].NumberOfFrames or 1) > 1:
            item.ReferencedFrameNumber = plane.frame
        if origin.images.mosaic:
            item.SpatialLocationsPreserved = "NO"
    made.SourceImageSequence = origin.references()
    made.ReferencedSeriesSequence = origin.references_by_series()
