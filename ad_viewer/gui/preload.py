"""What the first image does not need, loaded behind it so that no later click has to wait."""

import gc
from importlib import import_module

_MODULES = (
    "ad_viewer.analysis.regions",
    "contourpy",
    "ad_viewer.imaging.volumes",
    "ad_viewer.gui.slices_tab",
    "ad_viewer.gui.regions_tab",
    "ad_viewer.gui.anatomy_tab",
    "ad_viewer.gui.features",
)


def preload() -> None:
    from ad_viewer.imaging.template import stored_map

    for module in _MODULES:
        import_module(module)
        # What a module defines lives for good, and a collection that walked it all would stall.
        gc.freeze()
    for name in ("regions", "grey", "white"):
        stored_map(name)
