"""Untrained bundles and made-up volumes, so that tests need not know the shipped weights."""

import tomllib
from dataclasses import replace
from functools import cache
from pathlib import Path

import torch
from safetensors.torch import save_file

import trainer
from ad_viewer.analysis.analyzer import Analyzer, Case
from ad_viewer.analysis.workup import work_up
from ad_viewer.anatomy.norms import bundled_norms
from ad_viewer.anatomy.structures import STRUCTURES
from ad_viewer.anatomy.volumes import BRAIN, INTRACRANIAL
from ad_viewer.imaging.fingerprints import FINGERPRINT_BYTES
from ad_viewer.imaging.readers import read_scan
from ad_viewer.imaging.slicing.views import Slicing
from ad_viewer.models.backbones import Features
from ad_viewer.models.fusion import REQUIRED_RULES
from ad_viewer.models.manifest import (
    FINGERPRINTS,
    MANIFEST,
    WEIGHTS,
    Manifest,
    MemberSpec,
    checksum,
)
from ad_viewer.models.member import Member
from ad_viewer.runtime.files import SAMPLE_SCAN

HEAD_ML = 1400.0


def untrained_bundle(folder, classes, slicing, members=({"name": "tiny"},), ordered=False):
    torch.manual_seed(0)
    specs = [MemberSpec(**fields, backbones=("resnet18",), stride=8) for fields in members]
    weights = {}
    for spec in specs:
        views = [view.name for view in spec.views_in(Slicing(**slicing))]
        member = Member(spec, Features(spec, pretrained=False), views, len(classes))
        weights |= {f"{spec.name}.{k}": v.contiguous() for k, v in member.state_dict().items()}
    save_file(weights, folder / WEIGHTS)
    nobody = torch.zeros((1, FINGERPRINT_BYTES), dtype=torch.uint8)
    save_file({"fingerprints": nobody}, folder / FINGERPRINTS)
    mean = {"kind": "average", "weights": [1 / len(specs)] * len(specs)}
    manifest = Manifest(
        name="<i>Other</i>",
        classes=classes,
        slicing=slicing,
        members=specs,
        fusion={
            "ordered": ordered,
            "members": [{"scale": 1, "bias": [0] * len(classes)}] * len(specs),
            "rules": dict.fromkeys(REQUIRED_RULES, mean),
            "default": "mean",
        },
        checksums={name: checksum(folder / name) for name in (WEIGHTS, FINGERPRINTS)},
    )
    (folder / MANIFEST).write_text(manifest.model_dump_json())
    return folder


def bundle_of_own_views(folder):
    """The bundled recipe's shape: two members see crops, and the third whole slices."""
    recipe = tomllib.loads((Path(trainer.__file__).parent / "recipes/bundled.toml").read_text())
    members = [{key: x[key] for key in ("name", "views", "looks_at")} for x in recipe["members"]]
    return untrained_bundle(folder, ("CN", "MCI", "AD"), recipe["slicing"], members, ordered=True)


@cache
def _sample_workup():
    return work_up(str(SAMPLE_SCAN), read_scan(SAMPLE_SCAN))


def sample_under(model, measured):
    """The sample before another model, with the anatomy of the Result `measured`."""
    return replace(Case(Analyzer(model), _sample_workup()).result(), visit=measured.visit)


def with_volumes(result, percentiles, withheld=(), age=75.0):
    """Every volume at its norm's median for a woman of that age, but for `percentiles`."""
    curves, withheld = bundled_norms().curves, dict(withheld)
    volumes = {
        key: float(curves[key].volumes(percentiles.get(key, 50), age, "F", HEAD_ML))
        if key in curves
        else 10.0
        for key in (BRAIN, *(structure.key for structure in STRUCTURES))
        if key not in withheld
    }
    volumes[INTRACRANIAL] = HEAD_ML
    anatomy = replace(result.visit.anatomy, volumes=volumes, withheld=withheld, note="")
    return replace(result, visit=replace(result.visit, anatomy=anatomy), age=age, sex="F")
