"""From the frozen folder to what a user downloads."""

import os
import re
import shutil
import subprocess
import sys
import tarfile
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent
DEB_FILES = {
    "usr/share/applications/ad-viewer.desktop": HERE / "linux/ad-viewer.desktop",
    "usr/share/mime/packages/ad-viewer.xml": HERE / "linux/mime.xml",
    "usr/share/icons/hicolor/256x256/apps/ad-viewer.png": ROOT / "resources/icon.png",
    "usr/share/icons/hicolor/scalable/apps/ad-viewer.svg": ROOT / "resources/icon.svg",
    "usr/share/doc/ad-viewer/copyright": ROOT / "LICENSE",
}


def tree_size(folder: Path) -> int:
    return sum(path.lstat().st_size for path in folder.rglob("*"))


def make_installers(dist: Path, name: str, version: str, fast: bool) -> list[Path]:
    if sys.platform == "win32":
        return [Path(shutil.make_archive(str(dist / name), "zip", dist, "ad-viewer"))]
    if sys.platform == "darwin":
        image = dist / f"{name}.dmg"
        source = ("-srcfolder", dist / "AD Viewer.app", "-volname", "AD Viewer")
        subprocess.run(["hdiutil", "create", "-ov", "-format", "UDZO", *source, image], check=True)
        return [image]
    with ThreadPoolExecutor() as threads:
        archive = threads.submit(_archive, dist / "ad-viewer", dist / f"{name}.tar.gz", fast)
        package = threads.submit(_deb, dist / "ad-viewer", version, fast)
        return [archive.result(), package.result()]


def _archive(app: Path, path: Path, fast: bool) -> Path:
    def anonymous(entry: tarfile.TarInfo) -> tarfile.TarInfo:
        entry.uid, entry.gid, entry.uname, entry.gname = 0, 0, "root", "root"
        return entry

    with tarfile.open(path, "w:gz", compresslevel=1 if fast else 6) as archive:
        archive.add(app, app.name, filter=anonymous)
    return path


def _needed_glibc(app: Path) -> str:
    """The newest that any library asks for, which is often older than this machine's."""
    libraries = [file for file in app.rglob("*.so*") if not file.is_symlink()]
    headers = subprocess.run(["objdump", "-p", *libraries], capture_output=True, text=True).stdout
    return f"2.{max(map(int, re.findall(r'GLIBC_2[.]([0-9]+)', headers)))}"


def _deb(app: Path, version: str, fast: bool) -> Path:
    """dpkg's own triggers refresh the menu, icon and file type caches, so it needs no scripts."""
    architecture = subprocess.check_output(["dpkg", "--print-architecture"], text=True).strip()
    package = app.with_name(f"ad-viewer_{version}_{architecture}.deb")
    control = (HERE / "linux/control").read_text()
    with tempfile.TemporaryDirectory(dir=app.parent) as folder:
        root = Path(folder)
        root.chmod(0o755)
        shutil.copytree(app, root / "opt/ad-viewer", symlinks=True, copy_function=os.link)
        for target, source in DEB_FILES.items():
            (root / target).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(source, root / target)
        (root / "usr/bin").mkdir()
        (root / "usr/bin/ad-viewer").symlink_to("/opt/ad-viewer/ad-viewer")
        (root / "DEBIAN").mkdir(0o755)
        (root / "DEBIAN/control").write_text(
            control.format(
                version=version,
                architecture=architecture,
                kilobytes=tree_size(root) // 1024,
                glibc=_needed_glibc(app),
            )
        )
        compression = ["-Zzstd", "-z1"] if fast else ["-Zxz"]
        command = ["dpkg-deb", "--root-owner-group", *compression, "--build", str(root)]
        subprocess.run([*command, package], check=True)
    return package
