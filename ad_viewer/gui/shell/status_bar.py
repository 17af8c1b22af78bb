"""What lies under the crosshair, and the reminder that is always in sight."""

import numpy as np
from PySide6.QtWidgets import QSizePolicy, QStatusBar

from ad_viewer.analysis.drawing.sections import Space, transformed
from ad_viewer.analysis.report.wording import RESEARCH_ONLY
from ad_viewer.gui.state.session import Session
from ad_viewer.gui.widgets.controls import plain_label
from ad_viewer.imaging.scan import Array


def _millimetres(point: Array) -> str:
    return ", ".join(str(round(value)) for value in point) + " mm"


def _short(value: float) -> str:
    return np.format_float_positional(value, precision=4, fractional=False, trim="-")


class StatusBar(QStatusBar):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self.readout = plain_label(role="muted", wrap=False)
        self.readout.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        self.reminder = plain_label(RESEARCH_ONLY, "warning", wrap=False)
        self.addWidget(self.readout, 1)
        self.addPermanentWidget(self.reminder)
        self.setContentsMargins(6, 0, 6, 0)
        self.setFixedHeight(self.fontMetrics().height() + 14)  # whatever is added to it later
        self.setSizeGripEnabled(False)
        view = session.view
        for signal in (view.cursor_moved, view.space_changed, view.contrast_changed):
            signal.connect(self._refresh)
        session.overlay.labels_changed.connect(self._refresh)

    def _refresh(self) -> None:
        space = self._session.view.acquired
        self.readout.setText("   |   ".join(self._facts(space)) if space else "")

    def _facts(self, space: Space) -> list[str]:
        view, result, scan = self._session.view, self._session.analysis.result, space.scan
        voxel = space.nearest_voxel(view.cursor)
        facts = [scan.point_text(view.cursor)]
        if abs(space.to_voxel(view.cursor) - voxel).max() > 0.51:
            facts.append("Outside the scan")
        elif scan.colour is not None:
            facts.append("RGB {}, {}, {}".format(*scan.colour[tuple(voxel)]))
        else:
            facts.append(f"Intensity {scan.voxels[(*voxel, view.frame)]:.6g}")
        low, high = view.window
        facts.append(f"Window {_short(high - low)}, level {_short((low + high) / 2)}")
        if view.aligned and result and result.to_mni is not None:
            point = transformed(result.to_mni, view.cursor)
            facts.insert(0, f"MNI {_millimetres(point)}")
            if labels := self._session.overlay.labels:
                from ad_viewer.analysis.drawing.regions import region_at

                facts.insert(0, region_at(labels, view.cursor, scan.sides_known))
        return facts
