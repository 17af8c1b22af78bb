# PyInstaller's recipe for Linux, Windows and macOS. build.py runs it in the right environment.
import re
import shutil
import sys
from pathlib import Path

from PyInstaller.utils.hooks import collect_data_files, collect_submodules, copy_metadata

from ad_viewer import __version__
from trainer.study.methods import CITED_LIBRARIES

sys.path.append(SPECPATH)
from libraries import drop_orphans, link_copies, strip_symbols
from licences import write_licences

ROOT = Path(SPECPATH).parent
ICON = None if sys.platform == "linux" else str(ROOT / "resources/icon.png")
# What the app never loads. Qt's GTK plugin would bring a whole desktop along. Readline, Qt's
# virtual keyboard and one of ReportLab's fonts are under the GPL.
UNUSED = re.compile(
    r"libqgtk3|eglfs|EglFS|EglFs|libqvnc|libqlinuxfb|libqvkkhrdisplay|libqminimalegl|egldevice"
    r"|PySide6/(Qt/)?translations|virtualkeyboard|libqpdf|torch/(include|bin/(?!torch_shm))"
    r"|^lib(readline|history|tk\d|tcl\d|archer|ompd)|reportlab/fonts|mpl-data/sample_data"
    r"|Qt/plugins/generic|libQt6Network"
)

analysis = Analysis(
    [str(Path(SPECPATH, "frozen_main.py"))],
    datas=[
        *collect_data_files("ad_viewer"),
        *collect_data_files("trainer"),
        *collect_data_files("highdicom"),  # the standard's tables
        # These ask for their own version as they are imported.
        *(entry for name in ("pydicom", "pyjpegls", "pynetdicom") for entry in copy_metadata(name)),
        *(entry for name in CITED_LIBRARIES for entry in copy_metadata(name)),
    ],
    hiddenimports=[
        # Workers import their functions by name, as pydicom does its decoders.
        *collect_submodules("ad_viewer"),
        *collect_submodules("trainer"),
        *collect_submodules("pydicom.pixels"),
        *("gdcm", "_gdcm.gdcmswig", "_gdcm._gdcmswig", "jpeg_ls", "_CharLS"),
    ],
    excludes=[
        *("tkinter", "readline", "gmpy2", "IPython", "pytest", "pandas", "dask", "distributed"),
        *("PySide6.QtNetwork", "PySide6.QtQml", "PySide6.QtQuick", "torch.utils.tensorboard"),
        *("PIL.AvifImagePlugin", "PIL._avif"),
    ],
    hooksconfig={"matplotlib": {"backends": ["Agg", "SVG"]}},
    module_collection_mode={"timm": "pyz+py"},  # TorchScript reads its source on import
)
binaries, datas = (
    [entry for entry in table if not UNUSED.search(Path(entry[0]).as_posix())]
    for table in (analysis.binaries, analysis.datas)
)
if sys.platform == "linux":
    binaries = link_copies(drop_orphans(binaries))
kept = {entry[0] for entry in binaries}
datas = [entry for entry in datas if entry[2] != "SYMLINK" or entry[1] in kept or "/" in entry[0]]
archive = PYZ(analysis.pure)


def program(name, console):
    return EXE(
        archive, analysis.scripts, exclude_binaries=True, name=name, console=console, icon=ICON
    )


programs = [program("ad-viewer", console=sys.platform != "darwin")]
if sys.platform == "win32":  # where a program has either a console or none
    programs.append(program("AD Viewer", console=False))

notices = Path(workpath, "licences")
shutil.rmtree(notices, ignore_errors=True)
write_licences({Path(entry[1]) for entry in (*binaries, *analysis.pure) if entry[1]}, notices)
for file in ("LICENSE", "THIRD_PARTY_NOTICES.md"):
    shutil.copy(ROOT / file, notices)
collected = COLLECT(*programs, binaries, datas, Tree(str(notices), "licences"), name="ad-viewer")
if sys.platform == "linux":
    strip_symbols(binaries, Path(collected.name, "_internal"))

if sys.platform == "darwin":
    BUNDLE(
        collected,
        name="AD Viewer.app",
        icon=ICON,
        version=__version__,
        bundle_identifier="ad-viewer",
        info_plist={"NSHighResolutionCapable": True},
    )
