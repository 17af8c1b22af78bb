"""Settings that make the whole process quicker. They count only if made before the imports."""

import gc
import os

_DEFAULTS = {
    # Idle threads of torch spin for a long time, and starve the others on few cores.
    "GOMP_SPINCOUNT": "3000",
    # NumPy's matrices are small here, and two callers that share its threads wait on each other.
    "OPENBLAS_NUM_THREADS": "1",
    # Huge pages for torch's large tensors, as NumPy has for its arrays: far fewer page faults.
    "THP_MEM_ALLOC_ENABLE": "1",
}


def tune_process() -> None:
    gc.set_threshold(100_000, 25)  # imports make two million objects that live on; do not sift them
    for name, value in _DEFAULTS.items():
        os.environ.setdefault(name, value)
