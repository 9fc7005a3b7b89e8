"""Settings of the whole process that suit an audit."""

import gc
import os
import sys
import warnings


def tune_process() -> None:
    # Imports make many objects and no garbage, and the default threshold would have them swept over and over.
    gc.set_threshold(100_000, 20, 20)
    # An idle OpenBLAS thread spins for 2**n cycles before it sleeps. The default costs a tenth of a small check.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "16")
    if not sys.warnoptions:  # other libraries' warnings speak to us, not to users, and name local paths
        warnings.simplefilter("ignore")
