import sys

from glassboost_app.cli import main

sys.exit(main())
