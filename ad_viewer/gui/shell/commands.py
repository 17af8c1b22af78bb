"""Every command and gesture, once: the menus, the toolbar, the keys and the help come from here."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import get_args

from PySide6.QtCore import QObject, Qt
from PySide6.QtGui import QAction, QKeySequence
from PySide6.QtWidgets import QMainWindow, QMenu, QSizePolicy, QWidget

from ad_viewer.analysis.findings import Tool
from ad_viewer.gui.state.reading.places import SCALE_KEYS, take_tool
from ad_viewer.gui.state.reading.record import Record
from ad_viewer.gui.state.session import Session
from ad_viewer.gui.state.view_state import Layout
from ad_viewer.imaging.scan import PLANES

Handler = Callable[[], object]


@dataclass(frozen=True)
class Command:
    name: str
    text: str
    keys: tuple[str, ...] = ()
    needs: str = ""  # a key of what `Actions._follow` finds at hand
    checkable: bool = False
    button: str = ""  # its short name on the toolbar


# None is a separator.
MENUS: dict[str, tuple[Command | None, ...]] = {
    "&File": (
        Command("open", "Open a scan…", ("Ctrl+O",), button="Open…"),
        Command("open_folder", "Open a DICOM folder…", ("Ctrl+Shift+O",)),
        Command("sample", "Open the sample scan"),
        None,
        Command("report", "Save a PDF report…", ("Ctrl+P",), "result", button="Report…"),
        Command("name_patient", "Name the patient in the report", (), "scan", checkable=True),
        Command("screenshot", "Save a screenshot…", ("Ctrl+Shift+S",), "scan"),
        Command("save_heatmap", "Save the heatmap as NIfTI…", ("Ctrl+E",), "score"),
        Command("save_labels", "Save the label map as NIfTI…", ("Ctrl+L",), "outlines"),
        Command("save_dicom", "Save the results as DICOM…", (), "dicom result"),
        None,
        Command("forget", "Forget recent paths and fetched studies"),
        None,
        Command("quit", "Quit", ("Ctrl+Q",)),
    ),
    "&Reading": (
        Command("worklist", "Worklist…", ("Ctrl+W",)),
        Command("next_visit", "Next visit", ("N",)),
        Command("previous_visit", "Previous visit", ("B",)),
        Command("done", "Mark as done", ("Ctrl+D",), "scan", checkable=True),
        None,
        Command(
            "compare", "Compare with an earlier visit…", ("Ctrl+K",), "volume", button="Compare…"
        ),
        Command("series", "Open another series beside…", ("Ctrl+J",), "volume"),
        Command("flicker", "Flicker between the two", ("V",), "companion", checkable=True),
        Command("loss", "Map of tissue loss", ("Shift+V",), "loss", checkable=True),
        Command("close_beside", "Close the scan beside", (), "companion"),
        None,
        Command("mta", "Rate medial temporal atrophy (MTA)", (SCALE_KEYS["mta_right"],), "scan"),
        Command("gca", "Rate global cortical atrophy (GCA)", (SCALE_KEYS["gca"],), "scan"),
        Command("koedam", "Rate parietal atrophy (Koedam)", (SCALE_KEYS["koedam"],), "scan"),
        Command("fazekas", "Rate white matter (Fazekas)", (SCALE_KEYS["fazekas"],), "scan"),
        None,
        Command("ruler", "Ruler", ("R",), "scan", checkable=True),
        Command("angle", "Angle", ("Shift+R",), "scan", checkable=True),
        Command("evans", "Evans index", (), "scan", checkable=True),
        Command("callosal", "Callosal angle", (), "scan", checkable=True),
        Command("key_image", "Keep this view as a key image", ("K",), "slices"),
        Command("escape", "Back to the crosshair", ("Esc",), "scan"),
    ),
    "&Archive": (
        Command("search", "Search the archive…", ("Ctrl+F",)),
        Command("earlier", "Find this patient's other studies…", (), "patient ID"),
        Command("send", "Send the results…", (), "dicom result"),
        None,
        Command("set_up_archive", "Set up the archive…"),
    ),
    "&View": (
        Command("planes", "Three planes", ("1",), "scan", checkable=True),
        Command("single", "One plane", ("2",), "scan", checkable=True),
        Command("lightbox", "Lightbox", ("3",), "scan", checkable=True),
        Command("features", "Feature maps", ("4",), "score", checkable=True),
        Command("pair", "Side by side", ("5",), "companion", checkable=True),
        None,
        Command("sagittal", "Sagittal plane", ("S",), "scan", checkable=True),
        Command("coronal", "Coronal plane", ("C",), "scan", checkable=True),
        Command("axial", "Axial plane", ("A",), "scan", checkable=True),
        None,
        Command("aligned", "Aligned to MNI", ("M",), "alignment", checkable=True),
        Command("radiological", "Radiological: right on the left", ("F",), checkable=True),
        Command("crosshair", "Crosshair", ("X",), checkable=True),
        Command("heatmap", "Heatmap", ("H",), "score", checkable=True),
        Command("outlines", "Anatomy: outlines, fills, none", ("L",), "outlines", True, "Outlines"),
        Command("percentiles", "Colour by percentile", ("P",), "outlines", checkable=True),
        Command("template", "Template outline", ("T",), "alignment", checkable=True),
        Command("hide_identity", "Hide the patient's identity", ("Ctrl+I",), checkable=True),
        None,
        Command("auto_contrast", "Auto contrast", ("W",), "scan"),
        Command("zoom_in", "Zoom in", ("Ctrl++", "Ctrl+="), "scan"),
        Command("zoom_out", "Zoom out", ("Ctrl+-",), "scan"),
        Command("zoom_fit", "Zoom to fit", ("Ctrl+0",), "scan"),
    ),
    "&Slices": (
        Command("next", "Next slice", ("Up", "Right"), "scan"),
        Command("previous", "Previous slice", ("Down", "Left"), "scan"),
        Command("next_ten", "Ten slices on", ("PgUp",), "scan"),
        Command("previous_ten", "Ten slices back", ("PgDown",), "scan"),
        Command("hottest", "Go to the hottest spot", ("G",), "score"),
        None,
        Command("only_slice", "Score only this slice", ("O",), "score"),
        Command("toggle_slice", "Add or remove this slice", ("Space",), "score"),
        Command("default_slices", "Score the model's default slices", ("D",), "score"),
    ),
    "&Tools": (
        Command("batch", "Analyse a folder…", ("Ctrl+B",), button="Batch…"),
        Command("train", "Train a model…", ("Ctrl+T",), button="Train…"),
        Command("jobs", "Training jobs…"),
        Command("cpu_only", "Train on the processor only", checkable=True),
        Command("library", "Choose a model…", ("Ctrl+M",), button="Models…"),
    ),
    "&Help": (
        Command("shortcuts", "Keys and mouse", ("F1",)),
        Command("model_card", "Model card"),
        Command("about", "About AD Viewer"),
    ),
}
COMMANDS = {command.name: command for menu in MENUS.values() for command in menu if command}
RATED = {"mta": ("mta_right", "mta_left")} | {x: (x,) for x in ("gca", "koedam", "fazekas")}

# Sliders, lists and buttons need these keys too, so they act only while an image has the focus.
IMAGE_ONLY = ("next", "previous", "next_ten", "previous_ten", "toggle_slice")

# Groups, between separators; the last one sits at the right.
TOOLBAR = (
    ("open", "worklist", "compare", "report"),
    ("planes", "single", "lightbox", "pair"),
    ("aligned", "outlines", "ruler"),
    ("batch", "train", "library"),
)

GESTURES = {
    "Move the crosshair, or measure": "Click or drag",
    "Next or previous slice": "Wheel",
    "Zoom": "Ctrl+wheel",
    "Pan": "Middle-drag or Shift+drag",
    "Window (sideways) and level (up, down)": "Right-drag",
    "Add or remove a slice in the lightbox": "Ctrl+click",
    "Move a measurement's point": "Drag it",
    "Give the scale in hand that grade": "Alt+0 to Alt+4",
    "Maximise a plane, or go back": "Double-click",
}


def session_handlers(session: Session) -> dict[str, Handler]:
    """The commands that need no widget."""
    view, overlay = session.view, session.overlay
    return {
        **{name: partial(view.set_options, layout=name) for name in get_args(Layout)},
        **{plane: partial(view.set_options, plane=plane) for plane in PLANES},
        "aligned": lambda: view.set_aligned(not view.is_aligned),
        "radiological": lambda: view.set_options(radiological=not view.radiological),
        "crosshair": lambda: view.set_options(crosshair=not view.crosshair),
        **{tool: partial(take_tool, session, tool) for tool in get_args(Tool)},
        "pair": session.show_beside,
        "close_beside": session.close_beside,
        "flicker": view.flicker,
        "loss": lambda: overlay.show_loss(not overlay.loss_shown),
        "heatmap": lambda: overlay.show_heat(not overlay.heat_shown),
        "outlines": overlay.next_anatomy,
        "percentiles": lambda: overlay.show_anatomy(
            "none" if overlay.anatomy == "percentiles" else "percentiles"
        ),
        "template": lambda: overlay.set_style(template=not overlay.template),
        "hide_identity": lambda: session.hide_identity(not session.identity_hidden),
        "auto_contrast": view.auto_contrast,
        "zoom_fit": view.zoom_reset.emit,
        "next": partial(view.step, 1),
        "previous": partial(view.step, -1),
        "next_ten": partial(view.step, 10),
        "previous_ten": partial(view.step, -10),
        "hottest": session.go_to_heat,
        "only_slice": partial(session.choose_current_slice, toggle=False),
        "toggle_slice": partial(session.choose_current_slice, toggle=True),
        "default_slices": session.analysis.select_default,
    }


class Actions(QObject):
    def __init__(
        self,
        window: QMainWindow,
        session: Session,
        record: Record,
        images: QWidget,
        own: Mapping[str, Handler],
    ) -> None:
        super().__init__(window)
        self._session, self._record = session, record
        handlers = {**session_handlers(session), **own}
        self._actions = {name: self._make(c, handlers[name]) for name, c in COMMANDS.items()}
        for name in IMAGE_ONLY:
            self[name].setShortcutContext(Qt.ShortcutContext.WidgetWithChildrenShortcut)
            images.addAction(self[name])

        self.menus: dict[str, QMenu] = {}
        for title, commands in MENUS.items():
            menu = self.menus[title] = window.menuBar().addMenu(title)
            for command in commands:
                menu.addAction(self[command.name]) if command else menu.addSeparator()

        self.toolbar = window.addToolBar("Main")
        self.toolbar.setMovable(False)
        self.toolbar.toggleViewAction().setVisible(False)
        for group in TOOLBAR:
            if group is TOOLBAR[-1]:
                gap = QWidget()
                gap.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Preferred)
                self.toolbar.addWidget(gap)
            elif group is not TOOLBAR[0]:
                self.toolbar.addSeparator()
            self.toolbar.addActions([self[name] for name in group])

        view = session.view
        for signal in (
            *(view.space_changed, view.options_changed, record.changed),
            *(session.analysis.changed, session.overlay.style_changed, session.identity_switched),
        ):
            signal.connect(self._follow)
        self._follow()

    def __getitem__(self, name: str) -> QAction:
        return self._actions[name]

    def _make(self, command: Command, handler: Handler) -> QAction:
        action = QAction(command.text, self)
        action.setCheckable(command.checkable)
        action.setShortcuts([QKeySequence(key) for key in command.keys])
        action.setIconText(command.button or command.text)
        action.setToolTip("  ".join((command.text.rstrip("…"), *command.keys[:1])))
        action.triggered.connect(lambda: handler())
        return action

    def _follow(self) -> None:
        view, analysis, overlay = self._session.view, self._session.analysis, self._session.overlay
        have = {
            "": True,
            "scan": view.scan,
            "volume": view.scan and not view.scan.picture,
            "slices": view.scan and view.shows_slices,
            "companion": view.companion,
            "loss": overlay.loss,
            "alignment": view.aligned,
            "result": view.scan and analysis.result,
            "dicom result": view.scan and analysis.result and self._session.from_dicom,
            "patient ID": view.scan and view.scan.patient.id,
            "score": view.scan and analysis.scored,
            "outlines": view.scan and (analysis.labels or analysis.measuring),
        }
        for name, command in COMMANDS.items():
            self[name].setEnabled(bool(have[command.needs]))
        self["pair"].setVisible(view.companion is not None)
        for name, checked in {
            **{name: name == view.layout for name in get_args(Layout)},
            **{plane: plane == view.plane for plane in PLANES},
            "aligned": view.is_aligned,
            "radiological": view.radiological,
            "crosshair": view.crosshair,
            **{tool: tool == view.tool for tool in get_args(Tool)},
            "flicker": view.flickered,
            "loss": overlay.loss_shown,
            "done": self._record.done,
            "heatmap": overlay.heat_shown,
            "outlines": overlay.anatomy in ("outlines", "fills"),
            "percentiles": overlay.anatomy == "percentiles",
            "template": overlay.template,
            "hide_identity": self._session.identity_hidden,
        }.items():
            self[name].setChecked(checked)
