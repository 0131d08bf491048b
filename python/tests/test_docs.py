"""The examples and conversions of docs/python.md, and the options that the type hints list."""

import re
from pathlib import Path

import numpy as np
import pytest
import sparsel
from numpy.testing import assert_allclose
from sklearn.linear_model import Lasso, LogisticRegression, Ridge
from sparsel._options import Options

DOC_PATH = Path(__file__).parents[2] / "docs/python.md"


def test_doc_examples_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    examples = re.findall(r"```python\n(.*?)```", DOC_PATH.read_text(encoding="utf-8"), re.DOTALL)
    assert examples
    exec("\n".join(examples), {})  # noqa: S102


def test_type_hints_cover_every_command_option(command):
    flags = re.findall(r"^ +(?:-\w, )?--([\w-]+)", command("select", "--help"), re.MULTILINE)
    options = {flag.replace("-", "_") for flag in flags} - {
        "json",
        "model",
        "report",
        "top",
        "help",
        "lambda",
    }
    assert options == set(Options.__annotations__) - {"lambdas", "groups"}


def test_scikit_learn_penalty_conversions(xy):
    x, y = xy
    row_count = len(y)
    classes = y > 0
    for reference, estimator, target in [
        (Lasso(0.1, tol=1e-12), sparsel.SparseRegressor(lambdas=0.1), y),
        (Ridge(30), sparsel.SparseRegressor(method="ridge", lambdas=30 * y.std() / row_count), y),
        (
            LogisticRegression(C=0.2, tol=1e-12),
            sparsel.SparseClassifier(method="ridge", lambdas=5 / row_count),
            classes,
        ),
    ]:
        assert_allclose(
            estimator.set_params(no_standardize=True).fit(x, target).coef_,
            reference.fit(x, target).coef_,
            atol=1e-5,
        )


def test_textbook_penalty_conversion(xy):
    x, y = xy
    l1, l2 = 0.3, 0.2
    lambda_ = l1 / 2 + l2 * y.std()
    model = sparsel.SparseRegressor(
        method="elastic-net", lambdas=lambda_, l1_ratio=l1 / (2 * lambda_), no_standardize=True
    ).fit(x, y)
    negative_gradients = 2 * x.T @ (y - model.predict(x)) / len(y) - 2 * l2 * model.coef_
    is_active = model.coef_ != 0
    assert negative_gradients[is_active] == pytest.approx(l1 * np.sign(model.coef_[is_active]), abs=1e-6)
    assert np.all(np.abs(negative_gradients[~is_active]) <= l1)
