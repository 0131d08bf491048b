"""The command's notices, as warnings."""

import warnings
from collections.abc import Iterable


class SparselWarning(UserWarning):
    """A notice about the data or the fit, which the command would print to standard error."""


def warn(notices: Iterable[str], stack_depth: int = 1) -> None:
    """Warns of each notice, attributed to the user's code, which is `stack_depth` frames above the caller."""
    for notice in notices:
        warnings.warn(notice, SparselWarning, stacklevel=stack_depth + 2)
