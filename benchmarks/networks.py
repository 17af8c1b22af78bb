"""The ensemble against eager PyTorch and ONNX Runtime. Runs in the peers' environment; prints JSON.

python benchmarks/networks.py HEAD
"""

import io
import json
import os
import sys
from collections.abc import Callable, Iterable
from functools import partial

import numpy as np
import torch
from captum.attr import LayerGradCam
from timing import seconds

from ad_viewer.analysis.analyzer import Analyzer
from ad_viewer.imaging.readers import read_scan
from ad_viewer.imaging.scan import Array
from ad_viewer.imaging.slicing.slices import Slices
from ad_viewer.imaging.slicing.tiles import cut_tiles
from ad_viewer.imaging.slicing.views import Level
from ad_viewer.models.ensemble import Ensemble, load_members
from ad_viewer.models.manifest import read_manifest
from ad_viewer.models.member import Member
from ad_viewer.runtime.files import BUNDLED_MODEL
from ad_viewer.runtime.precision import PRECISION_VARIABLE, fast_dtype

Tiles = dict[str, Array]  # by view


def tiles_by_view(slices: Slices, levels: Iterable[Level]) -> Tiles:
    cut = {view.name: cut_tiles(slices, view, levels) for view in slices.slicing.views}
    return {name: np.stack([pixels for _, pixels in tiles]) for name, tiles in cut.items() if tiles}


def plain_members() -> list[Member]:
    """Our members as PyTorch runs them by default: single precision, channels first."""
    members = load_members(BUNDLED_MODEL, read_manifest(BUNDLED_MODEL))
    for member in members:
        for backbone in member.features.each():
            backbone.blocks.register_forward_pre_hook(lambda _, inputs: inputs[0].contiguous())
    return members


def eager_with_captum(members: list[Member], tiles: Tiles) -> None:
    """One heatmap a member, for its likeliest class. We make one for every class."""
    for view, pixels in tiles.items():
        images = torch.from_numpy(pixels)[:, None]
        for member in (member for member in members if view in member.views):
            with torch.no_grad():
                likeliest = int(member(images, view).mean(dim=0).argmax())
            method = LayerGradCam(member, member.head(view).standardise)
            method.attribute(images, likeliest, (view,), relu_attributions=True)


def with_onnx(members: list[Member], example: Array) -> Callable[[Tiles], None]:
    """The backbones only: the heads cost next to nothing without Grad-CAM."""
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = torch.get_num_threads()
    # Otherwise each session's idle threads spin, and starve the next one.
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    sessions = []
    for member in members:
        network, file = member.features, io.BytesIO()
        torch.onnx.export(
            network.eval(), (torch.from_numpy(example)[:, None],), file, dynamo=False,
            input_names=["tiles"], dynamic_axes={"tiles": {0: "count", 2: "rows", 3: "columns"}},
        )  # fmt: skip
        sessions.append(onnxruntime.InferenceSession(file.getvalue(), options))

    def run(tiles: Tiles) -> None:
        for member, session in zip(members, sessions, strict=True):
            for pixels in (pixels for view, pixels in tiles.items() if view in member.views):
                session.run(None, {"tiles": pixels[:, None]})

    return run


def ours(ensemble: Ensemble, tiles: Tiles) -> None:
    for view, pixels in tiles.items():
        ensemble.run(view, pixels)


def main(head: str) -> dict[str, object]:
    scan, ways, probabilities = read_scan(head), {}, []
    has_bf16 = fast_dtype(torch.device("cpu")) == torch.bfloat16
    for precision in ("bf16", "fp32") if has_bf16 else ("fp32",):
        os.environ[PRECISION_VARIABLE] = precision
        analyzer = Analyzer(BUNDLED_MODEL)
        case = analyzer.open(head, scan)
        probabilities.append(list(case.result().probabilities.values()))
        ways[precision] = partial(ours, analyzer.ensemble)
    default = case.slices.default_selection()
    selections = (default[:1], default, tuple(case.slices.covered))
    inputs = {len(levels): tiles_by_view(case.slices, levels) for levels in selections}
    members = plain_members()
    ways["eager"] = partial(eager_with_captum, members)
    ways["onnx"] = with_onnx(members, next(iter(inputs[1].values())))
    times: dict[int, dict[str, float]] = {count: {} for count in inputs}
    for count, tiles in inputs.items():
        for name, way in ways.items():
            way(tiles)  # kernels are prepared for each shape
            times[count][name] = seconds(partial(way, tiles), 15)
    return {"seconds": times, "difference": np.ptp(probabilities, axis=0).max()}


if __name__ == "__main__":
    print(json.dumps(main(sys.argv[1])))
