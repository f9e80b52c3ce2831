"""How well a model does on some rows."""

from logitry.selection.evaluation.class_view import HISTOGRAM_EDGES, ClassView
from logitry.selection.evaluation.overall import TITLES, Evaluation, evaluate
from logitry.selection.evaluation.scored import Scored

__all__ = ["HISTOGRAM_EDGES", "TITLES", "ClassView", "Evaluation", "Scored", "evaluate"]
