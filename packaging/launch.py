"""What both of the bundle's programs run. The program's name chooses the window or the command line."""

import multiprocessing
import sys
from pathlib import Path

import shipped_kernels

if __name__ == "__main__":
    shipped_kernels.use(Path(__file__).parent)
    multiprocessing.freeze_support()  # a child process is this same program, started again
    if Path(sys.executable).stem.lower() == "glassboost-app":
        from glassboost_app.main import main
    else:
        from glassboost_app.cli import main
    sys.exit(main())
