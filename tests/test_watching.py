"""`colsel_lint.watch`, and that the watched code cannot tell."""

import builtins
import gc
import inspect
import pickle
import random
import sys
import threading
import traceback
import warnings
from multiprocessing import get_context
from types import FunctionType

import numpy as np
import pandas as pd
import pytest
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_selection import SelectKBest, f_classif
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.metrics import accuracy_score
from sklearn.model_selection import KFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from support import need_library

import colsel_lint
from colsel_lint.observe.recording.handlers import introspection
from colsel_lint.observe.recording.hooks import TRAMPOLINE_FILE

RNG = np.random.default_rng(0)
X, Y = RNG.normal(size=(60, 200)), np.arange(60) % 2
RNG.shuffle(Y)


def leak():
    return cross_val_score(LogisticRegression(), SelectKBest(k=5).fit_transform(X, Y), Y).mean()


def rules(result):
    return [finding.rule for finding in result.findings if finding.severity != "note"]


def hooked():
    functions = (thing for thing in gc.get_objects() if type(thing) is FunctionType)
    swapped = [one for one in functions if one.__code__.co_filename == TRAMPOLINE_FILE]
    return [one for one in swapped if one.__module__ is not None and one.__name__ not in ("trampoline", "enclose")]


def test_a_leak_is_found_and_measured(folder):
    with colsel_lint.watch() as watched:
        score = leak()
    finding = watched.result.findings[0]
    assert (finding.rule, finding.basis) == ("selection-leak", "observed")
    assert finding.evidence["declared_score"] == pytest.approx(score)
    assert finding.locations[0].path.endswith("test_watching.py") and "SelectKBest" in finding.locations[0].excerpt
    with pytest.raises(colsel_lint.CheckFailed):
        watched.result.raise_for_findings()
    assert list(folder.iterdir()) == []


def test_a_metric_that_was_imported_before_the_block_is_seen():
    metrics = {"accuracy": accuracy_score}
    with colsel_lint.watch(measure=False) as watched:
        metrics["accuracy"](Y[40:], LogisticRegression().fit(X[:40, :3], Y[:40]).predict(X[40:, :3]))
    assert any("accuracy_score gives a test score" in line for line in watched.result.subjects[0].traced)


def test_nothing_stays_patched_even_after_an_error():
    before = dict(vars(StandardScaler.partial_fit)), dict(vars(KFold.split)), f_classif.__code__
    with pytest.raises(KeyError), colsel_lint.watch() as watched:
        assert hooked()
        raise KeyError
    assert hooked() == [] and inspect.isbuiltin(builtins.__build_class__)
    assert (vars(StandardScaler.partial_fit), vars(KFold.split), f_classif.__code__) == before
    with pytest.raises(colsel_lint.InputError, match="no result"):
        _ = watched.result


def test_blocks_cannot_be_nested():
    with colsel_lint.watch(measure=False) as outer:
        with pytest.raises(colsel_lint.InputError, match="watched already"), colsel_lint.watch():
            pass
        leak()
    assert rules(outer.result) == ["selection-leak"]


def observations():
    """All that could give an observer away."""
    np.random.seed(1)
    random.seed(1)
    scores = cross_val_score(RandomForestClassifier(3), SelectKBest().fit_transform(X, Y), Y, cv=KFold(3, shuffle=True))
    with warnings.catch_warnings(record=True, action="always") as caught:
        Warns().fit(X, Y)
    try:
        LogisticRegression().fit(X, Y[:5])
    except ValueError as error:
        frames = [(frame.filename, frame.lineno) for frame in traceback.extract_tb(error.__traceback__)]
    blamed = [(one.filename, one.lineno) for one in caught]
    return scores.tolist(), blamed, frames, inspect.signature(KFold.split), pickle.dumps(SelectKBest().fit(X, Y))


class Warns(TransformerMixin, BaseEstimator):
    def fit(self, X, y):
        warnings.warn("from the caller's line", stacklevel=2)
        return self

    def transform(self, X):
        return X


def test_results_warnings_tracebacks_pickles_and_random_state_are_unchanged():
    alone = observations(), np.random.rand(), random.random()
    with colsel_lint.watch() as watched:
        seen = observations()
    assert (seen, np.random.rand(), random.random()) == alone
    assert watched.result.findings[0].evidence["honest_score"] is not None


def test_a_fault_of_the_observer_leaves_the_program_alone(monkeypatch):
    expected = leak()
    monkeypatch.delenv("COLSEL_LINT_TRACEBACK")
    monkeypatch.setattr(introspection, "importance_of", lambda _: 1 / 0)
    with colsel_lint.watch() as watched:
        assert leak() == expected
    assert watched.result.verdict == "incomplete"
    assert "the observer failed at" in watched.result.problems[0].message


def test_an_unknown_column_in_the_options_leaves_the_findings_on_leaks():
    with colsel_lint.watch(group="patient", measure=False) as watched:
        leak()
    assert (watched.result.verdict, rules(watched.result)[0]) == ("incomplete", "selection-leak")
    assert "patient" in watched.result.problems[0].message


@pytest.mark.parametrize(("shop", "expected"), [(np.arange(60) // 5, []), (np.arange(60) % 12, ["note"])])
def test_a_split_by_time_is_faulted_only_if_groups_recur(shop, expected):
    frame = pd.DataFrame(X[:60, :3], columns=["a", "b", "sold"])
    frame = frame.assign(shop=shop, day=pd.date_range("2024-01-01", periods=60))
    with colsel_lint.watch(group="shop", time="day", measure=False) as watched:
        early, late = frame[:40], frame[40:]
        LinearRegression().fit(early[["a", "b"]], early.sold).score(late[["a", "b"]], late.sold)
    assert not watched.result.problems
    assert [one.severity for one in watched.result.findings if one.rule == "split-ignores-groups"] == expected


def test_what_is_changed_after_a_fit_does_not_change_the_audit():
    frame = pd.DataFrame(X[:, :3], columns=["a", "b", "c"]).assign(twice_a=2 * X[:, 0])
    with colsel_lint.watch() as watched:
        LinearRegression().fit(frame, X[:, 9])
        frame["twice_a"] = X[:, 5]
    assert [set(one.columns) for one in watched.result.findings] == [{"a", "twice_a"}]


def test_an_array_keeps_the_names_of_its_frame():
    frame = pd.DataFrame(X[:, :3], columns=["a", "b", "c"]).assign(twice_a=2 * X[:, 0])
    with colsel_lint.watch() as watched:
        LinearRegression().fit(StandardScaler().fit_transform(frame.to_numpy()[:50]), X[:50, 9])
    assert [set(one.columns) for one in watched.result.findings] == [{"a", "twice_a"}]


def test_a_class_defined_in_the_block_and_a_thread_are_seen():
    with colsel_lint.watch(measure=False) as watched:

        class Centre:
            def fit(self, X, y=None):
                self.mean_ = X.mean(axis=0)
                return self

            def transform(self, X):
                return X - self.mean_

        thread = threading.Thread(
            target=lambda: cross_val_score(LogisticRegression(), Centre().fit(X, Y).transform(X), Y)
        )
        thread.start()
        thread.join()
    assert rules(watched.result) == ["preprocessing-leak"]


def test_fits_in_other_processes_are_listed_and_never_pass():
    with colsel_lint.watch() as watched:
        process = get_context("spawn").Process(target=int)
        process.start()
        process.join()
    assert watched.result.verdict == "unchecked"
    assert "other processes" in watched.result.subjects[0].not_checked[0]


def test_a_model_fitted_before_the_block_is_listed():
    model = LogisticRegression().fit(X, Y)
    with colsel_lint.watch() as watched:
        model.score(X, Y)
    assert watched.result.verdict == "unchecked"
    assert "that fit was not seen" in watched.result.subjects[0].not_checked[0]


def test_a_comment_waives_a_finding():
    with colsel_lint.watch(measure=False) as watched:
        picked = SelectKBest(k=5).fit_transform(X, Y)  # colsel-lint: ignore[selection-leak] shown to students
        cross_val_score(LogisticRegression(), picked, Y)
    assert (rules(watched.result), len(watched.result.waived)) == ([], 1)


def test_a_statsmodels_fit_has_the_findings_of_check():
    import statsmodels.formula.api as smf

    frame = pd.DataFrame(X[:, :3], columns=["a", "b", "y"]).assign(near_a=X[:, 0] + 0.2 * X[:, 7])
    with colsel_lint.watch() as watched:
        fit = smf.ols("y ~ a + near_a + I(b**2)", frame).fit()
    checked = colsel_lint.check(fit)
    assert checked.findings and [one.message for one in watched.result.findings] == [
        one.message for one in checked.findings
    ]
    assert watched.result.tables[0].terms == checked.tables[0].terms


def test_a_metaclass_still_sees_the_frame_that_defines_its_class():
    class Meta(type):
        def __init__(cls, *_):
            cls.caller = sys._getframe(1).f_code

    with colsel_lint.watch():

        class Settings(metaclass=Meta):
            pass

    assert Settings.caller is sys._getframe().f_code


@pytest.fixture
def table():
    return pd.DataFrame(X).add_prefix("x").assign(y=Y)


def validate(features, y):
    return cross_val_score(LogisticRegression(), features, y).mean()


def test_a_filter_written_by_hand_is_found(table):
    frame, y = table.drop(columns="y"), table["y"]
    with colsel_lint.watch() as watched:
        best = frame.corrwith(y).abs().nlargest(5).index
        validate(frame[best], y)
    (finding,) = [one for one in watched.result.findings if one.rule == "selection-leak"]
    expected = cross_val_score(make_pipeline(SelectKBest(k=5), LogisticRegression()), X, Y).mean()
    assert finding.evidence["honest_score"] == pytest.approx(expected)


def test_a_leak_elsewhere_in_the_file_is_not_blamed_on_the_block(table):
    frame, y = table.drop(columns="y"), table["y"]
    validate(frame[frame.corrwith(y).abs().nlargest(5).index], y)
    with colsel_lint.watch() as watched:
        validate(frame.iloc[:, :5], y)
    assert watched.result.verdict == "pass" and rules(watched.result) == []


JUPYTER_CELLS = [
    """import colsel_lint
from sklearn.datasets import load_breast_cancer
from sklearn.feature_selection import SelectKBest
from sklearn.model_selection import cross_val_score
from sklearn.naive_bayes import GaussianNB
X, y = load_breast_cancer(return_X_y=True, as_frame=True)
def show(watched):
    print([(one.rule, str(one.locations[0])) for one in watched.result.findings if one.rule == "selection-leak"])
picked = SelectKBest(k=5).fit_transform(X, y)""",
    """%%time
with colsel_lint.watch(measure=False) as watched:
    cross_val_score(GaussianNB(), X[X.corrwith(y).abs().nlargest(5).index], y)
show(watched)""",
    """with colsel_lint.watch(measure=False) as watched:
    cross_val_score(GaussianNB(), picked, y)
show(watched)""",
    """
with colsel_lint.watch(measure=False) as watched:
    %time picked = SelectKBest(k=5).fit_transform(X, y)
    cross_val_score(GaussianNB(), picked, y)
show(watched)""",
    """with colsel_lint.watch(measure=False) as watched:
    cross_val_score(GaussianNB(), X, y)
show(watched)""",
]


def test_in_a_jupyter_kernel_findings_name_their_cells(folder, monkeypatch):
    need_library("ipykernel")
    monkeypatch.setenv("IPYTHONDIR", str(folder))
    manager = need_library("jupyter_client").KernelManager(transport="ipc", ip="kernel")
    manager.start_kernel()
    client, outputs = manager.client(), []
    try:
        client.start_channels()
        client.wait_for_ready(timeout=60)
        for cell in JUPYTER_CELLS:
            client.execute_interactive(cell, output_hook=lambda message: outputs.append(message["content"]), timeout=60)
    finally:
        client.stop_channels()
        manager.shutdown_kernel(now=True)
    printed = "".join(output.get("text", output.get("evalue", "")) for output in outputs)
    assert [line for line in printed.splitlines() if not line.startswith(("CPU times", "Wall time"))] == [
        "[('selection-leak', 'interactive session:cell 2:3')]",
        "[('selection-leak', 'interactive session:cell 1:9')]",
        "[('selection-leak', 'interactive session:cell 4:2')]",
        "[]",
    ]
