"""Numbers that count as reported only once they are printed or written: p-values, and the best score of a loop."""

from dataclasses import replace

from colsel_lint.code.state.combine import flat, leaves
from colsel_lint.code.state.fit_sets import applied
from colsel_lint.code.state.journal import Journal, Score
from colsel_lint.code.state.traced_values import Estimator, Site, Value, tick

MAX_RECENT_SCORES = 100  # among which a printed maximum is looked for


def report_pvalues(results: Estimator, name: str, site: Site, journal: Journal) -> None:
    training = results.training
    if training:
        fits = training.fits | applied(results.choices)
        journal.report(
            Score(name=name, kind="p-values", site=site, time=tick(), rows=training.rows, training=training, fits=fits)
        )


def show_pvalues(value: Value, site: Site, journal: Journal) -> None:
    """The value is printed or written to a file, with any p-values in it."""
    if journal.pvalues:
        for step in sorted(flat(value).choices & journal.pvalues.keys(), key=lambda step: step.site.line):
            report_pvalues(journal.pvalues[step], "pvalues", site, journal)


def display(value: Value, site: Site, journal: Journal) -> None:
    """The value is printed, or ends a cell."""
    show_pvalues(value, site, journal)
    parts = leaves(value)
    for part in parts:
        if isinstance(part, Estimator) and part.package == "linearmodels":  # its results print as their summary
            report_pvalues(part, "summary", site, journal)
    if journal.sweeps == 0 and journal.is_called:
        _note_winners([part for part in parts if part.form == "number"], site, journal)


def _note_winners(numbers: list[Value], site: Site, journal: Journal) -> None:
    compared = {step for number in numbers for step in number.choices if step.compared}
    if not compared:
        return
    for score in journal.scores[-MAX_RECENT_SCORES:]:
        if score.in_sweep and score.choice in compared:
            name = f"the best {score.name}"
            journal.winners.append(
                replace(score, name=name, site=site, time=tick(), inferred=True, best_of=score.choice)
            )
