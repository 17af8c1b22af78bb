"""A member of the ensemble: backbones shared by all views, and a head for each view."""

from collections.abc import Iterable

from torch import Tensor, nn

from ad_viewer.models.backbones import Features
from ad_viewer.models.heads import Head
from ad_viewer.models.manifest import MemberSpec
from ad_viewer.runtime.precision import layout


class Member(nn.Module):
    def __init__(
        self, spec: MemberSpec, features: Features, views: Iterable[str], classes: int
    ) -> None:
        super().__init__()
        self.features = features
        self.views = list(views)
        channels = sum(backbone.channels for backbone in self.features.each())
        self.heads = nn.ModuleDict({_key(v): Head(spec, channels, classes) for v in self.views})
        self.eval()

    def head(self, view: str) -> Head:
        head = self.heads[_key(view)]
        assert isinstance(head, Head)
        return head

    def forward(self, tiles: Tensor, view: str) -> Tensor:
        return self.head(view)(self.features(tiles))

    def load(self, state: dict[str, Tensor]) -> None:
        self.features.load_state_dict(below(state, "features."))
        for view in self.views:
            self.load_head(view, state)

    def load_head(self, view: str, state: dict[str, Tensor]) -> None:
        """Take one view's head from a member's `state`."""
        own, head = below(state, f"heads.{_key(view)}."), self.head(view)
        # Laid out in memory as feature maps are: mixed layouts subtract several times slower.
        room = head.shift.new_empty(1, *own["standardise.typical"].shape)
        head.standardise.typical = room.contiguous(memory_format=layout(room.device))[0]
        head.load_state_dict(own)


def _key(view: str) -> str:
    return f"view_{view}"  # a bare name could collide with a method of ModuleDict


def below(state: dict[str, Tensor], prefix: str) -> dict[str, Tensor]:
    return {k.removeprefix(prefix): v for k, v in state.items() if k.startswith(prefix)}


def in_half_precision(state: dict[str, Tensor]) -> dict[str, Tensor]:
    """What a bundle stores. Variances and heads stay single: they are few, and divide."""

    def stored(name: str, tensor: Tensor) -> Tensor:
        bulky = tensor.ndim > 1 and (name.startswith("features.") or name.endswith("typical"))
        fits = bulky and tensor.is_floating_point() and tensor.abs().max() < 6e4
        return (tensor.half() if fits else tensor).detach().cpu().contiguous()

    return {name: stored(name, tensor) for name, tensor in state.items()}
