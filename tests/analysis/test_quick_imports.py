import subprocess
import sys

SCRIPT = """
import gc, sys
from ad_viewer.analysis.quick_imports import import_network_libraries
import_network_libraries()
assert gc.isenabled()
assert not {"torch._dynamo", "matplotlib.pyplot"} & sys.modules.keys()

import torch
from captum.attr import visualization
from torchvision.ops.roi_align import is_compile_supported
assert callable(visualization.visualize_image_attr)
assert is_compile_supported("cpu") == torch._dynamo.utils.is_compile_supported("cpu")
"""


def test_postponed_modules_are_not_loaded_yet_still_work():
    subprocess.run([sys.executable, "-c", SCRIPT], check=True)
