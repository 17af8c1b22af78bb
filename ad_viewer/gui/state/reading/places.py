"""Takes the view to where a scale is rated, a preset is measured or a finding was made."""

from typing import TYPE_CHECKING

import numpy as np

from ad_viewer.analysis.drawing.sections import transformed
from ad_viewer.analysis.findings import KeyImage, Measurement, Point, Scale, Tool
from ad_viewer.imaging.scan import Array, Plane

if TYPE_CHECKING:
    from ad_viewer.gui.state.session import Session

SCALE_KEYS = {"mta_right": "F5", "mta_left": "F5", "gca": "F6", "koedam": "F7", "fazekas": "F8"}
_PRESETS: dict[Tool, tuple[Plane, Point]] = {
    "evans": ("axial", (0, 20, 14)),  # the frontal horns
    "callosal": ("coronal", (0, -25, 24)),  # above the posterior commissure
}


def go_to_scale(session: "Session", scale: Scale) -> None:
    series = session.series.companion if scale.key == "fazekas" else None  # best rated on FLAIR
    _go_to_mni(session, scale.plane, scale.mni)
    if series:
        session.view.show_pair(series)


def take_tool(session: "Session", tool: Tool) -> None:
    """Taking the one in hand puts it down."""
    view = session.view
    if tool == view.tool:
        return view.set_options(tool=None)
    if tool in _PRESETS:
        _go_to_mni(session, *_PRESETS[tool])
    view.set_options(tool=tool, layout=view.layout if view.shows_slices else "single")


def go_to_finding(session: "Session", item: Measurement | KeyImage) -> None:
    view, series = session.view, session.series.companion
    points = np.array(item.points if isinstance(item, Measurement) else [item.point])
    assert view.acquired
    off_own_slices = not item.aligned and view.acquired.flat_slice(item.plane, points) is None
    if series and off_own_slices:
        view.show_pair(series)
        view.set_options(plane=item.plane)
    else:
        view.set_aligned(item.aligned)
        _turn_to(session, item.plane)
    _jump(session, points.mean(axis=0))


def _go_to_mni(session: "Session", plane: Plane, mni: Point) -> None:
    """The reader judges the image itself, so the model's colours go. Without an alignment only
    the plane is known."""
    view, result = session.view, session.analysis.result
    session.overlay.set_style(visible=False, loss_wanted=False)
    view.set_aligned(True)
    _turn_to(session, plane)
    if view.aligned and result and result.to_mni is not None:
        _jump(session, transformed(np.linalg.inv(result.to_mni), np.array(mni)))


def _turn_to(session: "Session", plane: Plane) -> None:
    view = session.view
    beside_series = view.layout == "pair" and view.companion is session.series.companion
    layout = view.layout if view.shows_slices and not beside_series else "planes"
    view.explored = True
    view.set_options(plane=plane, large_plane=plane, layout=layout, flickered=False)


def _jump(session: "Session", point: Array) -> None:
    if space := session.view.space:
        session.view.jump_to(space.to_voxel(point))
