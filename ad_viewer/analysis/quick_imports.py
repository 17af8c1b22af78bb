"""Import the network libraries without the parts that an analysis never uses.

Each asks for a name or two from a large module: torchvision from torch's compiler, captum from
its charts. Those modules, and garbage collection, are half the time of a plain import.
"""

import gc
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache, partial
from importlib import import_module
from types import ModuleType
from typing import Any


@cache
def import_network_libraries() -> None:
    collecting = gc.isenabled()
    gc.disable()
    try:
        torch = import_module("torch")
        with postponed("torch._dynamo.utils", "is_compile_supported"):
            import_module("torchvision")
        with postponed("captum.attr._utils.visualization", "draw_mask_border", "draw_mask_legend"):
            import_module("captum.attr")
        # One of timm's decorators would load the compiler after all; torch has a lazy twin of it.
        eager = torch.compiler.disable
        torch.compiler.disable = getattr(torch, "_disable_dynamo", eager)
        try:
            import_module("timm")
        finally:
            torch.compiler.disable = eager
        gc.freeze()  # modules live as long as the process: later collections can skip them
    finally:
        if collecting:
            gc.enable()


@contextmanager
def postponed(name: str, *functions: str) -> Iterator[None]:
    """Within the block, importing `functions` from a module does not load it; calling them does.

    Any other use of the module loads it at once, so a library that changes only loses the gain.
    """
    stand_in = ModuleType(name)

    def withdraw() -> None:
        if sys.modules.get(name) is stand_in:
            del sys.modules[name]

    def real(attribute: str) -> Any:
        if attribute.startswith("__"):  # the import system and `inspect` probe every module
            raise AttributeError(attribute)
        withdraw()
        return getattr(import_module(name), attribute)

    def call(function: str, /, *arguments: Any, **options: Any) -> Any:
        return real(function)(*arguments, **options)

    vars(stand_in).update({function: partial(call, function) for function in functions})
    vars(stand_in)["__getattr__"] = real
    sys.modules.setdefault(name, stand_in)
    try:
        yield
    finally:
        withdraw()
