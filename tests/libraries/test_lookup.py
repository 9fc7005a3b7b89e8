"""The library table, against the libraries themselves."""

from collections import Counter

import pytest
from imblearn import over_sampling, under_sampling
from sklearn import model_selection
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.feature_selection import SelectKBest, SelectorMixin
from sklearn.impute import SimpleImputer
from sklearn.model_selection import BaseCrossValidator
from sklearn.utils import all_estimators, get_tags

from colsel_lint import DropRedundant
from colsel_lint.libraries import known_names, look_up, look_up_object
from colsel_lint.plan.methods.short_names import MODELS, STEPS


@pytest.mark.parametrize(("name", "cls"), [pair for pair in all_estimators() if issubclass(pair[1], SelectorMixin)])
def test_every_selector_of_scikit_learn_is_listed(name, cls):
    entry = look_up(f"sklearn.feature_selection.{name}")
    assert (entry.kind, entry.saw_target) == ("select", name != "VarianceThreshold")


def test_every_transformer_of_scikit_learn_is_listed():
    transformers = [name for name, cls in all_estimators("transformer") if not hasattr(cls, "predict")]
    assert [name for name in transformers if not look_up(f"sklearn.{name}")] == []


def test_what_is_listed_as_unsupervised_needs_no_target():
    entries = [(cls, look_up(name)) for name, cls in all_estimators()]
    unsupervised = [cls for cls, entry in entries if entry and entry.kind == "prepare" and not entry.saw_target]
    assert len(unsupervised) > 15
    assert not any(get_tags(cls()).target_tags.required for cls in unsupervised)


def test_every_resampler_and_splitter_is_listed():
    samplers = {*over_sampling.__all__, *under_sampling.__all__} - {"RandomUnderSampler"}
    assert {look_up(f"imblearn.{name}").kind for name in samplers} == {"resample"}
    classes = {name: cls for name, cls in vars(model_selection).items() if isinstance(cls, type)}
    splitters = {name for name, cls in classes.items() if issubclass(cls, BaseCrossValidator)}
    assert {name for name in splitters if not look_up(name)} == {"BaseCrossValidator", "PredefinedSplit"}


def test_old_module_paths_and_ambiguous_names():
    assert look_up("sklearn.cross_validation.train_test_split") == look_up("sklearn.model_selection.train_test_split")
    assert look_up("sklearn.utils.resample").kind == "bootstrap"
    assert look_up("scipy.signal.resample") is None
    assert look_up("numpy.random.poisson") is None


def test_a_live_object_counts_as_its_nearest_listed_base():
    class Mine(SelectKBest):
        pass

    assert look_up_object(Mine()) == look_up("SelectKBest")
    assert look_up_object(ExtraTreesRegressor()).method == "random_forest"
    assert look_up_object(object()) is None


def test_options_change_what_a_step_learns():
    assert look_up_object(SimpleImputer()).kind == "prepare"
    assert look_up_object(SimpleImputer(strategy="constant")).kind == "stateless"
    assert not look_up_object(DropRedundant()).saw_target
    assert look_up_object(DropRedundant(representative="strongest")).saw_target
    assert look_up("SmartCorrelatedSelection", {"selection_method": "corr_with_target"}).saw_target


def test_no_name_is_listed_twice():
    sections = [value for value in vars(known_names).values() if isinstance(value, list)]
    names = Counter(name for lines in sections for _, names in lines for name in names.split())
    assert [name for name, times in names.items() if times > 1] == []


def test_methods_are_those_of_a_plan():
    for name, entry in known_names.LIBRARY.items():
        if entry.method and entry.kind != "folds":
            assert entry.method in (MODELS if entry.kind == "model" else STEPS), name
