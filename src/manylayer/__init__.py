"""Learn a table's derived columns as short rules, layer upon layer.

These are all the public names. Each is imported when first used, so that a command which needs no
learner does not wait for one.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from manylayer.errors import InputError, InputWarning

__version__ = "1.0.0"
__all__ = [
    "Curriculum",
    "FrontierLearner",
    "InputError",
    "InputWarning",
    "Network",
    "StreamToLayers",
    "TableFile",
    "__version__",
    "datasets",
    "learn",
    "load",
    "samples_needed",
]

if TYPE_CHECKING:
    from manylayer import datasets
    from manylayer.api.curriculum import Curriculum
    from manylayer.api.estimators import FrontierLearner
    from manylayer.api.learning import learn
    from manylayer.api.network import Network, load
    from manylayer.api.sampling import samples_needed
    from manylayer.api.stream_to_layers import StreamToLayers
    from manylayer.tables.table_file import TableFile
else:
    _HOMES = {
        "Curriculum": "api.curriculum",
        "FrontierLearner": "api.estimators",
        "Network": "api.network",
        "StreamToLayers": "api.stream_to_layers",
        "TableFile": "tables.table_file",
        "learn": "api.learning",
        "load": "api.network",
        "samples_needed": "api.sampling",
    }

    def __getattr__(name):
        if name == "datasets":
            return import_module("manylayer.datasets")
        if name in _HOMES:
            return getattr(import_module(f"manylayer.{_HOMES[name]}"), name)
        raise AttributeError(f"module 'manylayer' has no attribute {name!r}")

    def __dir__():
        return __all__
