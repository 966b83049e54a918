"""Small generated tables, models that can be inspected round by round, and the lessons of the Learn page.

A `Toy` is a small table, and `make_toy` generates one. A `Trial` is a model trained on it. `read_lesson`
reads a `Lesson`, whose steps each train a few trials. `KNOBS` holds the settings that a lesson may set, and
`FACTS` the numbers that its text may quote.
"""

import lazy_loader

# The stub beside this file lists what the app may import. Each name loads on first use.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
