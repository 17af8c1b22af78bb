"""Run a script under the settings that `ad-viewer` makes for itself.

python -m benchmarks.speed.tuned MODULE [ARGUMENT...]
"""

import runpy
import sys

from ad_viewer.runtime.tuning import tune_process

if __name__ == "__main__":
    tune_process()
    sys.argv = sys.argv[1:]
    runpy.run_module(sys.argv[0], run_name="__main__", alter_sys=True)
