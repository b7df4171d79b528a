"""Inspect, check and rewrite AMD GPU code objects, wherever they are embedded.

    library = hsaco.open("librocrand.so")
    for kernel in library.kernels(target="gfx90a", where="vgpr_spill_count>0"):
        print(kernel.name, kernel.vgpr_count, kernel.occupancy)
    library.prune(keep="gfx1030").save("small.so")

`open` returns a `File`, whose methods are the commands of `hsaco`. Attributes are the fields of their JSON.
"""

from ._errors import *
from ._native import *
from ._native import __version__ as __version__
from ._rows import *
from ._sample import Sample as Sample

del globals()["annotations"]  # From `__future__`, by way of the stars.

# Tracebacks, help and pickles name a class by its module, and the private ones may change.
for _class in list(globals().values()):
    if isinstance(_class, type) and _class.__module__ in ("hsaco._errors", "hsaco._rows", "hsaco._sample"):
        _class.__module__ = __name__
