"""Which columns of my data matter? Feature selection and sparse regression.

`select` chooses features and fits them, `compare` runs several methods on the same folds, and `load` reads a
saved model. `SparseRegressor`, `SparseClassifier` and `Selector` are scikit-learn estimators, and
`sparsel.spark.select` takes a Spark DataFrame.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from ._native import VERSION as __version__

if TYPE_CHECKING:
    from ._estimators import Selector as Selector
    from ._estimators import SparseClassifier as SparseClassifier
    from ._estimators import SparseRegressor as SparseRegressor
    from ._model import Model, load
    from ._notices import SparselWarning
    from ._results import Comparison, Path, Plot, Selection
    from ._select import compare, select

# The estimators are omitted, since `from sparsel import *` must work without scikit-learn.
__all__ = [
    "Comparison",
    "Model",
    "Path",
    "Plot",
    "Selection",
    "SparselWarning",
    "__version__",
    "compare",
    "load",
    "select",
]

# Modules are imported lazily, so the command starts without NumPy and `select` runs without scikit-learn.
_EXPORTS_BY_MODULE = {
    "_select": ["compare", "select"],
    "_results": ["Comparison", "Path", "Plot", "Selection"],
    "_model": ["Model", "load"],
    "_notices": ["SparselWarning"],
    "_estimators": ["Selector", "SparseClassifier", "SparseRegressor"],
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name == "spark":
            return import_module(".spark", __name__)
        for module, names in _EXPORTS_BY_MODULE.items():
            if name in names:
                return globals().setdefault(name, getattr(import_module(f".{module}", __name__), name))
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})
