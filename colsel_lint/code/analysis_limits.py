"""Where the analysis stops, and says so. Each limit is far above what scripts and notebooks need."""

MAX_CODE_BYTES = 2_000_000
MAX_NOTEBOOK_BYTES = 500_000_000  # with its outputs
MAX_SETTINGS_BYTES = 1_000_000  # a larger JSON or YAML file holds data, not settings
MAX_EXPRESSIONS = 300_000  # from one script, counting each pass through a loop or a function
MIN_EXPRESSIONS = 5_000  # that a script may take before it reads a table, once the project's reserve is used up
MAX_EVENTS = 10_000  # fits, predictions and scores, counted likewise
MAX_CALL_DEPTH = 20
MAX_SPLIT_DEPTH = 40


class LimitPassed(Exception):
    """The rest of the code is not followed."""

    def __init__(self, limit: int, what: str) -> None:
        super().__init__(f"the rest was not followed: it passes the limit of {limit:,} {what}")
