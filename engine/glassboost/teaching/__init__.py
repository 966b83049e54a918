"""Small generated tables, models that can be inspected round by round, and the lessons of the Learn page.

A `Toy` is a small table, and `make_toy` generates one. A `Trial` is a model trained on it. `read_lesson`
reads a `Lesson`, whose steps each train a few trials. `KNOBS` holds the settings that a lesson may set, and
`FACTS` the numbers that its text may quote.
"""

from glassboost.teaching.facts import FACTS
from glassboost.teaching.knobs import KNOBS
from glassboost.teaching.lesson import Lesson, Step
from glassboost.teaching.reading import read_lesson
from glassboost.teaching.toys import Toy, make_toy
from glassboost.teaching.trial import Trial

__all__ = ["FACTS", "KNOBS", "Lesson", "Step", "Toy", "Trial", "make_toy", "read_lesson"]
