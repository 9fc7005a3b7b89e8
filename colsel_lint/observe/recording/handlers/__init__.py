"""The handlers, which say what is recorded of each kind of call. `recorder.Handler` describes their form."""
