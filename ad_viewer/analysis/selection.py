"""Slice selections as users write them: `coronal:-30..-10,axial:0..10` or `entropy:8`."""

import re
from dataclasses import dataclass

from ad_viewer.imaging.gate.verdict import Refusal
from ad_viewer.imaging.scan import PLANES
from ad_viewer.imaging.slicing.slices import by_entropy
from ad_viewer.imaging.slicing.views import Level, Slicing

_NUMBER = r"([-+]?\d+(?:\.\d+)?)"
_RANGE = re.compile(rf"({'|'.join(PLANES)}):{_NUMBER}(?:\.\.{_NUMBER})?")
_ENTROPY = re.compile(r"entropy:0*([1-9]\d*)")


@dataclass(frozen=True)
class Span:
    plane: str
    start: float
    stop: float

    def levels(self, slicing: Slicing) -> list[Level]:
        """Raises ValueError, with the nearest trained level, where the model has none here."""
        in_plane = [level for level in slicing.levels if level.plane == self.plane]
        if found := [level for level in in_plane if level.lies_in(self.start, self.stop)]:
            return found
        if not in_plane:
            raise ValueError(f"The model was not trained on {self.plane} slices.")
        nearest = min(in_plane, key=lambda x: min(abs(x.mm - self.start), abs(x.mm - self.stop)))
        raise ValueError(
            f"The model was not trained on {self.plane} {self.start:g} to {self.stop:g} mm. "
            f"The nearest level it knows is {nearest}."
        )


@dataclass(frozen=True)
class SliceSpec:
    spans: tuple[Span, ...]
    entropy: int  # how many levels of highest entropy to add

    def trained_levels(self, slicing: Slicing) -> set[Level]:
        return {level for span in self.spans for level in span.levels(slicing)}

    def resolve(self, slicing: Slicing, entropies: dict[Level, float]) -> list[Level]:
        """The levels meant, among those that a scan covers: the keys of `entropies`."""
        try:
            levels = self.trained_levels(slicing) & entropies.keys()
        except ValueError as error:
            raise Refusal(str(error)) from error
        levels.update(by_entropy(entropies, entropies, self.entropy))
        if not levels:
            raise Refusal("The scan holds no data on the chosen slices.")
        return sorted(levels)


def parse_slices(spec: str) -> SliceSpec:
    spans, entropy = [], 0
    for part in spec.split(","):
        text = "".join(part.split()).lower()
        if match := _ENTROPY.fullmatch(text):
            entropy = max(entropy, int(match[1]))
        elif match := _RANGE.fullmatch(text):
            spans.append(Span(match[1], float(match[2]), float(match[3] or match[2])))
        else:
            raise ValueError(
                f"Cannot read the slices {part!r}. Write PLANE:FROM..TO in MNI millimetres, with "
                f"PLANE one of {', '.join(PLANES)} (coronal:-30..-10), or entropy:N."
            )
    return SliceSpec(tuple(spans), entropy)
