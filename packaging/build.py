"""Build the frozen app and its installers: python packaging/build.py

Needs micromamba on PATH. PyPI's Linux torch is a CUDA build of several gigabytes, so Python and a
CPU-only torch come from conda-forge, in an environment that later builds reuse.
"""

import argparse
import os
import platform
import shutil
import subprocess
import sys
from pathlib import Path

from installers import make_installers, tree_size

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent
MAX_BYTES = 1_100_000_000  # unpacked
# conda's SciPy shares torch's BLAS, where PyPI's would bring another.
CONDA_PACKAGES = ["python=3.12", "pip", "pytorch-cpu", "torchvision=*=cpu*", "scipy"]
if sys.platform != "win32":
    CONDA_PACKAGES.append("nomkl")  # MKL adds half a gigabyte, and convolutions do not use it


def run(*command: str | Path, cwd: Path = ROOT) -> None:
    print("+", *command, flush=True)
    subprocess.run(command, check=True, cwd=cwd)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--work", type=Path, default=ROOT / "build/frozen", help="kept for reuse")
    parser.add_argument("--dist", type=Path, default=ROOT / "dist", help="gets what is built")
    parser.add_argument("--fast", action="store_true", help="compress lightly")
    arguments = parser.parse_args()
    work, dist = arguments.work.resolve(), arguments.dist.resolve()
    micromamba = shutil.which("micromamba") or os.environ.get("MAMBA_EXE")
    if not micromamba:
        sys.exit("The build needs micromamba on PATH.")

    environment = work / "env"
    if not (environment / "conda-meta").is_dir():
        channel = ("--override-channels", "--channel", "conda-forge")
        run(micromamba, "create", "--yes", "--prefix", environment, *channel, *CONDA_PACKAGES)
    python = (micromamba, "run", "--prefix", environment, "python", "-I")
    install = (*python, "-m", "pip", "install", "--quiet")
    run(*install, "build", "pyinstaller>=6.10")

    # Freezing the installed wheel, not the checkout, proves that the wheel is complete.
    wheels = work / "wheel"
    shutil.rmtree(wheels, ignore_errors=True)
    run(*python, "-m", "build", "--outdir", wheels, ROOT)
    wheel = next(wheels.glob("*.whl"))
    run(*install, "--force-reinstall", "--no-deps", wheel)
    run(*install, wheel)
    folders = ("--workpath", work / "pyinstaller", "--distpath", dist)
    run(*python, "-m", "PyInstaller", "--noconfirm", *folders, HERE / "ad-viewer.spec", cwd=work)

    size = tree_size(dist / "ad-viewer")
    if size > MAX_BYTES:
        sys.exit(f"The app takes {size / 1e6:.0f} MB, above the limit of {MAX_BYTES / 1e6:.0f} MB.")
    version = wheel.name.split("-")[1]
    name = f"ad-viewer-{version}-{platform.system()}-{platform.machine()}".lower()
    made = [Path(shutil.copy(wheel, dist)), *make_installers(dist, name, version, arguments.fast)]
    print(f"\n{size / 1e6:6.0f} MB  {dist / 'ad-viewer'}")
    for file in made:
        print(f"{file.stat().st_size / 1e6:6.0f} MB  {file}")


if __name__ == "__main__":
    main()
