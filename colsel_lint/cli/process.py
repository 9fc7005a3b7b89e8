"""Settings of the whole process that suit an audit."""

import gc
import sys
import warnings


def tune_process() -> None:
    # Imports make many objects and no garbage, and the default threshold would have them swept over and over.
    gc.set_threshold(100_000, 20, 20)
    if not sys.warnoptions:  # other libraries' warnings speak to us, not to users, and name local paths
        warnings.simplefilter("ignore")
