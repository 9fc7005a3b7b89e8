"""The library table, against the libraries themselves."""

import pytest
from imblearn import over_sampling
from sklearn import model_selection
from sklearn.feature_selection import SelectorMixin
from sklearn.model_selection import BaseCrossValidator
from sklearn.utils import all_estimators, get_tags

from colsel_lint.code.library import look_up


@pytest.mark.parametrize(("name", "cls"), [pair for pair in all_estimators() if issubclass(pair[1], SelectorMixin)])
def test_every_selector_of_scikit_learn_is_listed(name, cls):
    entry = look_up(f"sklearn.feature_selection.{name}")
    assert (entry.kind, entry.saw_target) == ("select", name != "VarianceThreshold")


def test_what_is_listed_as_blind_needs_no_target():
    blind = [cls for name, cls in all_estimators() if (e := look_up(name)) and e.kind == "prepare" and not e.saw_target]
    assert len(blind) > 15
    assert not any(get_tags(cls()).target_tags.required for cls in blind)


def test_every_oversampler_and_splitter_is_listed():
    assert {look_up(f"imblearn.{name}").kind for name in over_sampling.__all__} == {"resample"}
    classes = {name: cls for name, cls in vars(model_selection).items() if isinstance(cls, type)}
    splitters = {name for name, cls in classes.items() if issubclass(cls, BaseCrossValidator)}
    assert {name for name in splitters if not look_up(name)} == {"BaseCrossValidator", "PredefinedSplit"}


def test_old_module_paths_and_ambiguous_names():
    assert look_up("sklearn.cross_validation.train_test_split") == look_up("sklearn.model_selection.train_test_split")
    assert look_up("sklearn.utils.resample").kind == "bootstrap"
    assert look_up("scipy.signal.resample") is None
    assert look_up("numpy.random.poisson") is None
