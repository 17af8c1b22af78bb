"""The frozen app's entry point."""

import os
import sys

from ad_viewer.cli.main import main

if sys.platform == "linux":
    # The launcher points this at the app's own libraries, which would break the browser or file
    # manager that the app opens. Copies of the app then set it up again for themselves.
    os.environ.pop("LD_LIBRARY_PATH", None)
    if original := os.environ.pop("LD_LIBRARY_PATH_ORIG", None):
        os.environ["LD_LIBRARY_PATH"] = original
    os.environ["PYINSTALLER_RESET_ENVIRONMENT"] = "1"

sys.exit(main())
