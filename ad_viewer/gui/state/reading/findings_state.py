"""The reader's findings for the open scan, as they are made."""

from dataclasses import replace
from typing import Any

from PySide6.QtCore import QObject, Signal

from ad_viewer.analysis.findings import Findings, KeyImage, Measurement, Point


class FindingsState(QObject):
    changed = Signal()
    edited = Signal()  # by the reader, so there is something to save

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.value = Findings()

    def show(self, findings: Findings) -> None:
        self.value = findings
        self.changed.emit()

    def rate(self, scale: str, grade: int | None) -> None:
        ratings = {**self.value.ratings, scale: grade}
        self._edit(ratings={key: each for key, each in ratings.items() if each is not None})

    def write(self, impression: str) -> None:
        self._edit(impression=impression)

    def add_measurement(self, measurement: Measurement) -> None:
        self._edit(measurements=(*self.value.measurements, measurement))

    def move_point(self, place: int, number: int, point: Point) -> None:
        measurements = list(self.value.measurements)
        points = list(measurements[place].points)
        points[number] = point
        measurements[place] = replace(measurements[place], points=tuple(points))
        self._edit(measurements=tuple(measurements))

    def add_key_image(self, image: KeyImage) -> None:
        self._edit(key_images=(*self.value.key_images, image))

    def remove(self, item: Measurement | KeyImage) -> None:
        self._edit(
            measurements=tuple(each for each in self.value.measurements if each is not item),
            key_images=tuple(each for each in self.value.key_images if each is not item),
        )

    def _edit(self, **changes: Any) -> None:
        if (findings := replace(self.value, **changes)) != self.value:
            self.show(findings)
            self.edited.emit()
