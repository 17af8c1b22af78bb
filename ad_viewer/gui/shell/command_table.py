"""Every command and gesture, once: the menus, the toolbar, the keys and the help come from here."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Command:
    name: str
    text: str
    keys: tuple[str, ...] = ()
    needs: str = ""  # "scan", "alignment", "result" or "score"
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
        None,
        Command("quit", "Quit", ("Ctrl+Q",)),
    ),
    "&View": (
        Command("planes", "Three planes", ("1",), "scan", checkable=True),
        Command("single", "One plane", ("2",), "scan", checkable=True),
        Command("lightbox", "Lightbox", ("3",), "scan", checkable=True),
        Command("features", "Feature maps", ("4",), "score", checkable=True),
        None,
        Command("sagittal", "Sagittal plane", ("S",), "scan", checkable=True),
        Command("coronal", "Coronal plane", ("C",), "scan", checkable=True),
        Command("axial", "Axial plane", ("A",), "scan", checkable=True),
        None,
        Command("aligned", "Aligned to MNI", ("M",), "alignment", checkable=True),
        Command("radiological", "Radiological: right on the left", ("F",), checkable=True),
        Command("crosshair", "Crosshair", ("X",), checkable=True),
        Command("heatmap", "Heatmap", ("H",), "score", checkable=True),
        Command("template", "Template outline", ("T",), "alignment", checkable=True),
        None,
        Command("ruler", "Ruler", ("R",), "scan", checkable=True),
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
        Command("library", "Choose a model…", ("Ctrl+M",), button="Models…"),
    ),
    "&Help": (
        Command("shortcuts", "Keys and mouse", ("F1",)),
        Command("model_card", "Model card"),
        Command("about", "About AD Viewer"),
    ),
}
COMMANDS = {command.name: command for menu in MENUS.values() for command in menu if command}

# Sliders, lists and buttons need these keys too, so they act only while an image has the focus.
IMAGE_ONLY = ("next", "previous", "next_ten", "previous_ten", "toggle_slice")

# Groups, between separators; the last one sits at the right.
TOOLBAR = (
    ("open", "report"),
    ("planes", "single", "lightbox", "features"),
    ("aligned", "ruler", "auto_contrast"),
    ("batch", "train", "library"),
)

GESTURES = {
    "Move the crosshair, or measure": "Click or drag",
    "Next or previous slice": "Wheel",
    "Zoom": "Ctrl+wheel",
    "Pan": "Middle-drag or Shift+drag",
    "Window (sideways) and level (up, down)": "Right-drag",
    "Maximise a plane, or go back": "Double-click",
}
