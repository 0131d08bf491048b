"""Spark in local mode, for sparsel's worker and for MLlib's. Both get the same cached frame before timing."""

import os
import sys
from collections.abc import Callable
from typing import Any

from . import store
from .job import Job


def _read_frame(job: Job) -> Any:
    from pyspark.sql import SparkSession

    os.environ.update(PYSPARK_PYTHON=sys.executable, SPARK_LOCAL_IP="127.0.0.1")
    settings: dict[str, Any] = {
        "spark.driver.memory": "4g",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.log.level": "ERROR",
    }
    session = SparkSession.builder.master(f"local[{job.threads}]").config(map=settings).getOrCreate()
    columns = [f"x{index} double" for index in range(store.read_shape(job.table.parent)[1])]
    frame = session.read.csv(str(job.table), ", ".join([*columns, "y double", "fold int"]), header=True)
    return frame.repartition(job.threads)


def _materialize(frame: Any) -> Any:
    frame.cache().count()
    return frame


def prepare_sparsel(job: Job) -> Callable[[], Any]:
    """`sparsel.spark.select`."""
    import sparsel.spark

    frame = _materialize(_read_frame(job))
    return lambda: sparsel.spark.select(frame, target="y", fold_column="fold", **job.options)


def prepare_mllib(job: Job) -> Callable[[], Any]:
    """MLlib's `CrossValidator` on features that are assembled already. Its `regParam` is glmnet's λ."""
    from pyspark.ml import classification, evaluation, feature, regression, tuning

    frame = _read_frame(job)
    frame = feature.VectorAssembler(inputCols=frame.columns[:-2], outputCol="features").transform(frame)
    frame = _materialize(frame.selectExpr("features", "y as label", "fold - 1 as fold"))
    estimator: Any = regression.LinearRegression(elasticNetParam=job.l1_ratio)
    evaluator: Any = evaluation.RegressionEvaluator(metricName="mse")
    if job.family == "binomial":
        estimator = classification.LogisticRegression(elasticNetParam=job.l1_ratio)
        evaluator = evaluation.MulticlassClassificationEvaluator(metricName="logLoss")
    validator = tuning.CrossValidator(
        estimator=estimator,
        estimatorParamMaps=[{estimator.regParam: value} for value in job.options["lambdas"]],
        evaluator=evaluator,
        numFolds=max(job.folds or []),
        foldCol="fold",
        parallelism=job.threads,
    )
    return lambda: validator.fit(frame)
