"""The entry points."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from . import _native
from ._call import prepare_call
from ._inputs import Data
from ._notices import warn
from ._options import Options
from ._progress import ProgressCallback, open_progress_callback
from ._results import Comparison, Selection

if TYPE_CHECKING:
    from typing_extensions import Unpack


def select(
    data: Data,
    y: Any = None,
    *,
    progress: bool | ProgressCallback | None = None,
    **options: "Unpack[Options]",
) -> Selection:
    """Selects features, fits a model on them, and estimates its error.

    Parameters
    ----------
    data
        A file's path; a pandas, Polars or Arrow table; a dict of columns; or a NumPy or SciPy sparse array,
        whose columns are named `x0`, `x1`, ….
    y
        Each row's target. With a table, `target="name"` can replace it. Rows are matched by position.
    progress
        Whether a long fit draws its progress, or a function of (stage, completed steps, total steps). By
        default it is drawn in terminals and notebooks.
    **options
        The options of `sparsel select --help`, with underscores, and `lambdas` for `--lambda`. Beyond those:
        `weights`, `frequency_weights`, `exposure`, `offset` and `groups` take one value for each row; `folds`
        takes a label for each row, a scikit-learn splitter, or (training, held-out) pairs of row indices;
        and `score` takes a function from a list of feature names to a number that a search minimises.

    Raises
    ------
    ValueError, TypeError
        If the data or an option is invalid. The message gives the location and the fix.
    """
    with open_progress_callback(progress) as callback:
        call = prepare_call(data, y, dict(options), callback)
        native = _native.select(call)
    warn(native.warnings())
    return Selection(native, call.training)


def compare(
    data: Data,
    y: Any = None,
    *,
    methods: str | Iterable[str] | None = None,
    progress: bool | ProgressCallback | None = None,
    **options: "Unpack[Options]",
) -> Comparison:
    """Runs several methods on the same folds, and measures each by a nested cross-validation.

    `methods` defaults to those applicable to the data. The other arguments are those of `select`.
    """
    method_names = [methods] if isinstance(methods, str) else list(methods or [])
    with open_progress_callback(progress) as callback:
        call = prepare_call(data, y, dict(options), callback)
        native = _native.compare(call, method_names)
    warn(native.warnings())
    return Comparison(native, call.training)
