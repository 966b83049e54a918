"""The name by which a test of the command line still reaches `Run`."""

from glassboost.training.run import Run

ClusterRun = Run
