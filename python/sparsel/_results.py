"""The result types of `select` and `compare`."""

import json
from dataclasses import dataclass, field
from functools import cached_property
from html import escape
from os import PathLike
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from . import _native
from ._model import Model
from ._training import TrainingMetadata

if TYPE_CHECKING:
    import pandas as pd
    from scipy import sparse


@dataclass(frozen=True, eq=False)
class Path:
    """The candidate models, simplest first. A statistic that doesn't apply to a model is NaN."""

    lambdas: NDArray[np.float64]
    l1_ratios: NDArray[np.float64]
    gammas: NDArray[np.float64]
    """Under `relax`, the weight of the penalised fit in the blend."""
    sizes: NDArray[np.int64]
    train_errors: NDArray[np.float64]
    errors: NDArray[np.float64]
    """The held-out mean squared error or mean deviance."""
    error_ses: NDArray[np.float64]
    intercepts: NDArray[np.float64]
    """One for each model; for a multinomial target, a row of them with one for each class."""
    coefficients: "sparse.csr_array[np.float64]"
    """Models × `Selection.encoded_columns`, in the data's units. Multinomial rows are in class-major order."""
    chosen: int
    """The index of the chosen model."""

    def to_frame(self) -> "pd.DataFrame":
        """A pandas frame with a row of statistics for each model."""
        import pandas as pd

        names = ["lambda", "l1_ratio", "gamma", "size", "train_error", "error", "error_se"]
        return pd.DataFrame({name: getattr(self, name + "s") for name in names}).dropna(axis=1, how="all")


@dataclass(frozen=True)
class Plot:
    """Plots that a notebook draws. `html` is a self-contained fragment, with its styles."""

    html: str = field(repr=False)

    def _repr_html_(self) -> str:
        return self.html


class _Result:
    """The base class of `Selection` and `Comparison`."""

    _result: "_native.Result"
    _training: TrainingMetadata

    def __repr__(self) -> str:
        return self.text()

    def _repr_html_(self) -> str:
        first_plot = next((html for _, html in self._result.plots()), "")
        return f"<pre>{escape(repr(self))}</pre>{first_plot}"

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self._result, self._training)

    def text(self, top: int | None = None) -> str:
        """The command's text output, listing `top` features rather than 20."""
        return self._result.text(top).rstrip()

    def to_dict(self) -> dict[str, Any]:
        """The command's `--json` output."""
        return dict(json.loads(self._result.json()))

    def plot(self, name: str | None = None) -> Plot:
        """All the report's plots, or the named one.

        A selection may have `effects`, `paths`, `error`, `subsets`, `stability` and `predictions`, and a
        comparison has `methods`.
        """
        plots = dict(self._result.plots())
        if name is not None and name not in plots:
            raise ValueError(f"there is no plot {name!r} of this result; it has {', '.join(plots) or 'none'}")
        return Plot("".join(plots.values()) if name is None else plots[name])

    def report(self, path: str | PathLike[str]) -> None:
        """Writes the self-contained HTML page of `--report`."""
        self._result.report(path)


class Selection(_Result, Model):
    """The chosen features, their model, and the evidence for the choice. It prints as the command does.

    Every key of `to_dict()` is an attribute too, and `lambda` is `lambda_`.
    """

    selected: list[str]
    """The selected features, strongest first."""
    coefficients: dict[str, Any]
    """The non-zero coefficients in the data's units; for a multinomial target, a dict of them for each class."""
    estimates: str
    """How the coefficients were estimated: `shrunken`, `partly_shrunken`, `refitted` or `unpenalized`."""
    intercept: Any
    """A number; for a multinomial target, a dict with one for each class."""
    lambda_: float | None
    error: float | None
    """The held-out mean squared error or mean deviance."""
    error_se: float | None
    train_error: float
    test_error: float | None
    certified: bool
    """Whether the optimality conditions were verified, or the subset proven best."""

    def __init__(self, native: _native.Selection, training: TrainingMetadata | None = None) -> None:
        super().__init__(native.model(), training)
        self._result: _native.Selection = native

    def __getattr__(self, name: str) -> Any:
        if not name.startswith("_") and (key := name.removesuffix("_")) in self._json_fields:
            return self._json_fields[key]
        raise AttributeError(f"this selection has no {name!r}")

    def __dir__(self) -> list[str]:
        return sorted({*super().__dir__(), *self._json_fields, "lambda_"} - {"lambda"})

    @cached_property
    def _json_fields(self) -> dict[str, Any]:
        return self.to_dict()

    def to_frame(self) -> "pd.DataFrame":
        """A pandas frame of the coefficients, strongest feature first, with each feature's standardised effect."""
        import pandas as pd

        frame = pd.DataFrame(
            self._result.terms(), columns=["class", "feature", "column", "coefficient", "effect"]
        )
        return frame if self.family == "multinomial" else frame.drop(columns="class")

    @cached_property
    def path(self) -> Path:
        """The candidate models."""
        from scipy import sparse

        arrays = self._result.path()
        model_count = len(arrays["sizes"])
        response_count = len(arrays["intercepts"]) // model_count
        shape = (model_count, response_count * arrays.pop("width"))
        arrays["coefficients"] = sparse.csr_array(arrays["coefficients"], shape=shape)
        if response_count > 1:
            arrays["intercepts"] = arrays["intercepts"].reshape(model_count, response_count)
        return Path(**arrays)

    @cached_property
    def encoded_columns(self) -> list[str]:
        """The names of the columns of `path.coefficients`."""
        return self._result.column_names()


class Comparison(_Result):
    """Several methods' selections from the same rows. `comparison["lasso"]` is one of them."""

    def __init__(self, native: _native.Comparison, training: TrainingMetadata) -> None:
        self._result: _native.Comparison = native
        self._training = training

    def __getitem__(self, method: str) -> Selection:
        return self.selections[method]

    @cached_property
    def selections(self) -> dict[str, Selection]:
        """Each method's selection, in order of increasing error."""
        return {method: Selection(native, self._training) for method, native in self._result.selections()}

    def to_frame(self) -> "pd.DataFrame":
        """A pandas frame with a row for each method."""
        import pandas as pd

        return pd.DataFrame(self.to_dict()["methods"]).set_index("method").dropna(axis=1, how="all")
