"""The findings on the inflated terms of a declared or fitted model."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import TYPE_CHECKING

from colsel_lint.engine.audit import Audit
from colsel_lint.engine.rule import Inapplicable, Observation, Reading, Skipped
from colsel_lint.figures import Intervals, Series
from colsel_lint.result import WEIGHT, Severity
from colsel_lint.words import count, listing, number, precise

from .._shared.drop_advice import reads_effects
from .._shared.model_terms import code_of, columns_of
from .._shared.relation_findings import MOST_APART, accounted_for
from .vif_findings import MOST_DRAWN

if TYPE_CHECKING:
    from colsel_lint.collinearity.vif import Inflated, Vif
    from colsel_lint.models.term_design import ModelTerm

MOST_IN_CLAUSE = 4  # terms named in one part of a longer sentence


def inflated_terms(audit: Audit, threshold: float) -> Iterator[Observation | Reading]:
    """To predict, all inflated terms are one finding. To interpret, each cause is one."""
    if len(audit.model.design.terms) < 2:
        raise Inapplicable("the model has one term")
    if audit.model.design.residual_df < 1:
        raise Skipped("too few complete rows for so many coefficients")
    findings = _TermFindings(audit, threshold)
    inflation = findings.inflation
    high = inflation.inflated()
    if not high:
        yield Reading("highest VIF beyond chance", inflation.highest_beyond_chance(), threshold)
        return
    yield Reading("highest VIF", high[0].value, threshold)

    is_interpreted = audit.purpose == "interpret"
    all_in_one = findings.as_list(high, further=False)  # before `causes` takes terms out
    causes = list(islice(inflation.causes(), MOST_APART if is_interpreted else 1))
    rest = inflation.inflated()
    # A forgotten intercept inflates every term that lies far from zero, and is one cause.
    if causes and all(inflation.is_due_to_origin(vif) for vif in high):
        causes, rest = causes[:1], []
    if rest and not is_interpreted:
        yield all_in_one
        return
    for cause in causes:
        yield findings.one_cause(cause)
    if rest:
        yield findings.as_list(rest, further=True)


class _TermFindings:
    def __init__(self, audit: Audit, threshold: float) -> None:
        from colsel_lint.models.diagnostics.inflation import TermInflation

        self._audit, self._model, self._threshold = audit, audit.model, threshold
        # Other findings have said what these columns follow from, or that a code for missing values ties them.
        explained = accounted_for(audit) | audit.data.inflated_by_codes(threshold)
        left_out = (explained - self._model.encodings.keys()) | audit.drops.keys()
        self._without = [term.name for term in self._model.design.terms if term.positions and term.column in left_out]
        self.inflation = TermInflation(self._model, self._without, audit.data.term_of, threshold)

    def one_cause(self, cause: Inflated) -> Observation:
        vif = cause.vif
        own, partners = self.inflation.members([vif.name]), self.inflation.members(cause.partners)
        drawn = [vif, *cause.relieved][:MOST_DRAWN]
        fix, keeps = self._advice(vif, own, partners)
        return Observation(
            message=self._message(cause, own, partners),
            fix=fix,
            keeps=keeps,
            columns=columns_of([*own, *partners, *self.inflation.members(one.name for one in drawn)]),
            key="" if own[0].column else vif.name,
            size=vif.value,
            evidence={
                "term": vif.name,
                "vif": vif.value,
                "df": vif.df,
                "worst_contrast": vif.worst,
                "threshold": self._threshold,
                "rows": self._model.design.rows,
                "partners": _names(partners),
                "explained_by_partners": cause.explained,
                "without": [*self._without, *cause.after],
            },
            figures=(self._figure(drawn),),
            at_most=self._at_most(vif),
        )

    def as_list(self, high: Sequence[Vif], further: bool) -> Observation:
        """`further` says that other findings have come before."""
        partners = {vif.name: self.inflation.members(self.inflation.partners(vif)) for vif in high[:MOST_DRAWN]}
        named = self.inflation.members(vif.name for vif in high)
        named += [term for terms in partners.values() for term in terms]
        inflated = [
            {"term": vif.name, "vif": vif.value, "df": vif.df, "partners": _names(partners.get(vif.name, ()))}
            for vif in high
        ]
        subject = f"{count(len(high), 'term')} with a VIF above {self._threshold:g}"
        if further:
            subject = f"{count(len(high), 'further term')} with a VIF above {self._threshold:g}"
            subject += " without those named before"
        return Observation(
            message=f"{subject}: {listing(_with_values(high))}",
            fix="Their coefficients cannot be interpreted separately. A penalty such as ridge steadies the fit.",
            columns=columns_of(named),
            key="further" if further else "",
            size=high[0].value,
            evidence={
                "vif": high[0].value,
                "threshold": self._threshold,
                "rows": self._model.design.rows,
                "inflated": inflated,
            },
            figures=(self._figure(high[:MOST_DRAWN]),),
            at_most=max((self._at_most(vif) for vif in high), key=WEIGHT.__getitem__),
        )

    def _message(self, cause: Inflated, own: Sequence[ModelTerm], partners: Sequence[ModelTerm]) -> str:
        vif = cause.vif
        message = f"{self._subject(own)} has VIF {number(vif.value)}"
        if vif.df > 1:
            message += f" on average over its {vif.df} contrasts ({number(vif.worst)} at worst)"
        message += f"{self._in_which_model()}{self._unlike_table(cause)}, above {self._threshold:g}"
        if self.inflation.is_due_to_origin(vif):
            message += f": the model has no intercept, and both it and {listing(_names(partners))} lie far from zero"
        else:
            message += f": it moves with {listing(_names(partners))}"
        standard_error = "model-based standard error" if self._model.has_robust_errors else "standard error"
        message += f", which makes its {standard_error} {number(vif.value**0.5, 2)} times as large"
        if cause.relieved:
            message += f". It also inflates {listing(_with_values(cause.relieved), MOST_IN_CLAUSE)}"
        return message

    def _subject(self, terms: Sequence[ModelTerm]) -> str:
        names = listing(_names(terms), MOST_IN_CLAUSE)
        if encoding := self._model.encodings.get(terms[0].column or ""):
            return code_of(names, encoding)
        return names if len(terms) == 1 else f"the term of {names}"

    def _in_which_model(self) -> str:
        """Why the value differs from the one in the table of columns, if it does."""
        model = self._model
        if self.inflation.is_at_estimate and not model.is_linear:
            return f" in the {model.name}"
        return " with the weights" if model.weights.min() < model.weights.max() else ""

    def _unlike_table(self, cause: Inflated) -> str:
        """Why the value differs from the one in the table of terms, if it does."""
        vif, design = cause.vif, self._model.design
        listed = self._model.gvifs.get(vif.name)
        if listed is not None and number(listed ** (1 / vif.df)) == number(vif.value):
            return ""
        if without := [*self._without, *cause.after]:
            return f" without {listing(without, MOST_IN_CLAUSE)}"
        if design.lower_terms[vif.name]:
            return " apart from its own lower terms"
        return " before any power or interaction is added" if design.hierarchical else ""

    def _advice(self, vif: Vif, own: Sequence[ModelTerm], partners: Sequence[ModelTerm]) -> tuple[str, tuple[str, ...]]:
        """The fix, and the columns to keep. No term is ever dropped for its VIF."""
        together = listing(_names([*own, *partners]))
        if self.inflation.is_due_to_origin(vif):
            return "Add an intercept, unless the model must pass through zero or its columns are shares of a whole.", ()
        share = self.inflation.explained_by_fixed_effects(vif)
        if share is not None:
            effects = self._model.design.fixed_effects
            fix = (
                f"The fixed effects {listing(_names(effects))} explain {precise(100 * share, perfect=100)}% of its "
                "variation, so its coefficient rests on the rest. Report the wide interval."
            )
            return fix, columns_of(effects)
        if self._audit.purpose != "interpret":
            return f"The coefficients of {together} are unstable. A penalty such as ridge steadies the fit.", ()
        if reads_effects(self._audit):
            fix = "Without a covariate the effect may be confounded. Report the wide interval."
            return fix, columns_of([*own, *partners])
        return f"The coefficients of {together} cannot be interpreted separately. Test them together.", ()

    def _at_most(self, vif: Vif) -> Severity:
        if not vif.is_strong:
            return "note"
        # Fixed effects are meant to remove variation, so that is no fault of the model.
        is_by_design = self.inflation.explained_by_fixed_effects(vif) is not None
        return "warning" if is_by_design or self.inflation.is_due_to_origin(vif) else "error"

    def _figure(self, vifs: Sequence[Vif]) -> Intervals:
        return Intervals(
            caption="Terms past the line are inflated. Inflation by a term's own powers and interactions is left out.",
            names=[vif.name for vif in vifs],
            series=[Series(label="VIF", values=[vif.value for vif in vifs])],
            axis_label="variance inflation factor",
            log=True,
            reference=self._threshold,
            reference_label="threshold",
        )


def _names(terms: Sequence[ModelTerm]) -> list[str]:
    return [term.name for term in terms]


def _with_values(vifs: Sequence[Vif]) -> list[str]:
    return [f"{vif.name} ({number(vif.value)})" for vif in vifs]
