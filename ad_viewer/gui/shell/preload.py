"""What the first image does not need, loaded behind it so that no later click has to wait."""

import gc
from contextlib import suppress
from importlib import import_module
from inspect import getmembers

_MODULES = (
    "contourpy",
    "ad_viewer.analysis.drawing.regions",
    "ad_viewer.imaging.formats.nifti",
    "ad_viewer.analysis.visits.beside",
    "ad_viewer.analysis.exports",
    "ad_viewer.gui.panels.evidence_tab",
    "ad_viewer.gui.panels.change_tab",
    "ad_viewer.gui.panels.anatomy_tab",
    "ad_viewer.gui.canvas.feature_maps",
    "ad_viewer.gui.batch",
    "ad_viewer.gui.worklist.dialog",
    "ad_viewer.gui.training.wizard",
)


def load_qt() -> None:
    """Call this on the window's thread first: PySide can crash if another builds its classes."""
    for name in ("Core", "Gui", "Widgets", "OpenGL", "OpenGLWidgets", "Svg", "Test"):
        with suppress(ImportError):  # pyqtgraph imports these, and does without some of them
            getmembers(import_module(f"PySide6.Qt{name}"))  # PySide 6.8 builds nested ones only now


def preload() -> None:
    from ad_viewer.imaging.mni.template import stored_map

    for name in ("grey", "white"):
        stored_map(name)
    for module in _MODULES:
        import_module(module)
        # What a module defines lives for good, and a collection that walked it all would stall.
        gc.freeze()
