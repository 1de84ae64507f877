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
    "FrontierClassifier",
    "FrontierLearner",
    "FrontierRegressor",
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
    from manylayer.api.estimators.curriculum import Curriculum
    from manylayer.api.estimators.frontier import FrontierLearner
    from manylayer.api.estimators.single import FrontierClassifier, FrontierRegressor
    from manylayer.api.estimators.stream_to_layers import StreamToLayers
    from manylayer.api.learn import learn
    from manylayer.api.network import Network, load
    from manylayer.api.samples_needed import samples_needed
    from manylayer.tables.table_file import TableFile
else:
    _HOMES = {
        "Curriculum": "api.estimators.curriculum",
        "FrontierClassifier": "api.estimators.single",
        "FrontierLearner": "api.estimators.frontier",
        "FrontierRegressor": "api.estimators.single",
        "Network": "api.network",
        "StreamToLayers": "api.estimators.stream_to_layers",
        "TableFile": "tables.table_file",
        "learn": "api.learn",
        "load": "api.network",
        "samples_needed": "api.samples_needed",
    }

    def __getattr__(name):
        if name == "datasets":
            return import_module("manylayer.datasets")
        if name in _HOMES:
            return getattr(import_module(f"manylayer.{_HOMES[name]}"), name)
        raise AttributeError(f"module 'manylayer' has no attribute {name!r}")

    def __dir__():
        return __all__
