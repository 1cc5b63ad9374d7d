"""Many runs: comparing methods, tuning them, and probing augmentations."""

from graph_reg.experiments.benchmarking import benchmark
from graph_reg.experiments.probing import probe
from graph_reg.experiments.report import Report
from graph_reg.experiments.suite import Suite
from graph_reg.experiments.tuning import tune

__all__ = ["Report", "Suite", "benchmark", "probe", "tune"]
