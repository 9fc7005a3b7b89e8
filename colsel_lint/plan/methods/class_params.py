"""The parameters that a plan may give to an estimator class. None can name a file, a host or code to run."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import product
from math import prod
from typing import Any

from colsel_lint.errors import unknown
from colsel_lint.plan.methods.classes import BOOSTERS, class_path

MOST_NESTING = 3  # a selector that holds a calibrated model that holds another
MOST_INNER_CANDIDATES = 1_000  # they are listed one by one when the plan is loaded
SCORE_FUNCTIONS = ("f_classif", "f_regression", "r_regression", "chi2", "mutual_info_classif", "mutual_info_regression")


def _names(text: str) -> frozenset[str]:
    return frozenset(text.split())


# Boosting libraries pass any keyword on to their core, which has settings for files and other machines, under many
# aliases. So they get a list of what is allowed. The other libraries accept only the names in a class's signature.
_COMMON_BOOSTER_PARAMS = """n_estimators learning_rate eta max_depth subsample reg_lambda random_state objective max_bin
    scale_pos_weight min_child_samples monotone_constraints importance_type num_leaves max_leaves"""
_BOOSTER_PARAMS = {
    "lightgbm": _names(
        f"""{_COMMON_BOOSTER_PARAMS}
        boosting_type boosting subsample_for_bin class_weight min_split_gain min_child_weight
        subsample_freq colsample_bytree reg_alpha num_iterations min_data_in_leaf min_sum_hessian_in_leaf lambda_l1
        lambda_l2 bagging_fraction bagging_freq bagging_seed feature_fraction feature_fraction_bynode seed alpha metric
        feature_fraction_seed min_gain_to_split max_delta_step is_unbalance extra_trees path_smooth linear_tree
        linear_lambda drop_rate skip_drop max_drop top_rate other_rate data_sample_strategy min_data_per_group cat_l2
        cat_smooth max_cat_threshold max_cat_to_onehot min_data_in_bin tweedie_variance_power poisson_max_delta_step
        pos_bagging_fraction neg_bagging_fraction boost_from_average use_missing zero_as_missing deterministic
        force_col_wise force_row_wise sigmoid fair_c"""
    ),
    "xgboost": _names(
        f"""{_COMMON_BOOSTER_PARAMS}
        booster tree_method grow_policy gamma min_split_loss min_child_weight max_delta_step seed
        colsample_bytree colsample_bylevel colsample_bynode reg_alpha alpha lambda base_score num_parallel_tree missing
        enable_categorical max_cat_to_onehot max_cat_threshold eval_metric sampling_method tweedie_variance_power
        quantile_alpha huber_slope rate_drop skip_drop sample_type normalize_type one_drop"""
    ),
    "catboost": _names(
        f"""{_COMMON_BOOSTER_PARAMS}
        iterations depth l2_leaf_reg loss_function eval_metric border_count rsm random_seed
        colsample_bylevel random_strength bagging_temperature bootstrap_type boosting_type grow_policy min_data_in_leaf
        one_hot_max_size cat_features class_weights auto_class_weights nan_mode has_time leaf_estimation_method
        leaf_estimation_iterations max_ctr_complexity feature_border_type model_size_reg boost_from_average"""
    ),
}
# These change how a fit runs and what it prints or logs, and not its result. The replay sets them itself.
_IGNORED = _names(
    """n_jobs nthread num_threads thread_count max_process process_creation_method pre_dispatch verbose verbosity silent
    logging_level verbose_interval device device_type task_type allow_writing_files use_label_encoder cache_size"""
)
_NAMES_FILE_OR_HOST = re.compile(r"(^|_)(memory|input|file|filename|path|dir|directory|folder|url|hosts?)(_|$)")
_NOT_FILES = ("fit_path", "path_method", "path_smooth", "input_type")  # though their names match that pattern

_ESTIMATOR_PARAMS = _names(
    """estimator final_estimator regressor transformer feature_encoder categorical_encoder covariance_estimator
    kmeans_estimator svm_estimator sampler smote tomek enn"""
)
_COLUMN_PARAMS = _names(
    """cols variables features_to_drop features_to_combine reference cat_features categorical_features
    drop composite_cols new_variables_names"""
)
_TEXT_PARAMS = _COLUMN_PARAMS | _names("fill_value replace_with min_group_name")
# For these, a list is one value and not a search.
_LIST_PARAMS = _COLUMN_PARAMS | _names(
    """alphas Cs l1_ratios feature_range quantile_range func functions features_to_extract priors class_prior estimators
    class_weights monotone_constraints monotonic_cst quantiles ngram_range"""
)
_TABLE_PARAMS = _names("class_weight class_weights sampling_strategy imputer_dict max_capping_dict min_capping_dict")
# Names of functions. pandas would call any method of a frame that it is given the name of.
_AGGREGATES = ("sum", "prod", "mean", "median", "min", "max", "std", "var", "count", "skew", "kurt")
_OPERATORS = ("add", "sub", "mul", "div", "truediv", "floordiv", "mod", "pow")
_CHOICES = {
    "score_func": SCORE_FUNCTIONS,
    "func": (*_AGGREGATES, *_OPERATORS),
    "functions": _AGGREGATES,
    "hash_method": ("md5", "sha1", "sha224", "sha256", "sha384", "sha512"),
    "importance_getter": ("auto", "coef_", "feature_importances_"),
}
# Other text is one word, such as "binary:logistic". LightGBM reads what follows a space as a further setting.
_WORD = re.compile(r"[A-Za-z0-9][\w.:@+-]{0,59}", re.ASCII)
_CATBOOST_LOSS = re.compile(r"[A-Za-z0-9]+(:\w+=[\d.]+(;\w+=[\d.]+)*)?", re.ASCII)  # "Quantile:alpha=0.9"


@dataclass(frozen=True)
class InnerEstimator:
    """An estimator that is a parameter of another."""

    path: str
    params: tuple[tuple[str, Any], ...] = ()

    @property
    def name(self) -> str:
        return self.path.rpartition(".")[2]

    def __str__(self) -> str:
        return f"{self.name}({', '.join(f'{name} = {value}' for name, value in self.params)})"

    __repr__ = __str__


class BadParameter(ValueError):
    def __init__(self, name: str, problem: str) -> None:
        super().__init__(problem)
        self.name = name


def read_params(path: str, given: Mapping[str, Any], depth: int = 1) -> dict[str, list[Any]]:
    """The values to try for each parameter of a class. Raises BadParameter."""
    choices = {}
    for name, written in given.items():
        if name in _IGNORED:
            continue
        try:
            _check_name(path, name)
            values = _alternatives(name, written)
            choices[name] = [each for value in values for each in _read_value(path, name, value, depth)]
        except ValueError as problem:
            raise BadParameter(name, str(problem)) from None
    return choices


def words_in(value: Any) -> Iterator[str]:
    """All the text in the value of a parameter, at any depth. Any of it may be the name of a column."""
    if isinstance(value, str):
        yield value
    elif isinstance(value, InnerEstimator):
        yield from words_in(value.params)
    elif isinstance(value, Mapping):
        yield from words_in(list(value.items()))
    elif isinstance(value, list | tuple):
        for item in value:
            yield from words_in(item)


def _check_name(path: str, name: str) -> None:
    module, _, class_name = path.rpartition(".")
    if _NAMES_FILE_OR_HOST.search(name) and name not in _NOT_FILES:
        raise ValueError(f"{name} could make {class_name} read or write files, so a plan cannot set it")
    if module in BOOSTERS and name not in _BOOSTER_PARAMS[module]:
        problem = unknown("parameter", name, _BOOSTER_PARAMS[module])
        sentence = problem if problem.endswith("?") else f"{problem}."
        raise ValueError(f"{sentence} A plan sets only how {class_name} learns")
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9]*(_[A-Za-z0-9]+)*", name):
        raise ValueError(f"{name[:80]!r} is not the name of a parameter of {class_name}")


def _alternatives(name: str, written: Any) -> list[Any]:
    """The values that a search tries. There is one if the parameter is not searched."""
    if not isinstance(written, list):
        return [written]
    if not written:
        raise ValueError(f"{name} is an empty list, so there is nothing to search")
    # OneHotEncoder's `drop` usually takes one word, so a list of words is a search.
    takes_list = name in _LIST_PARAMS and name != "drop"
    is_one_value = takes_list and not any(isinstance(item, list) for item in written)
    return [written] if is_one_value else written


def _read_value(path: str, name: str, value: Any, depth: int) -> list[Any]:
    """One value; or several, where an inner estimator has a search of its own."""
    if name in _ESTIMATOR_PARAMS:
        return list(_read_inner_estimator(name, value, depth))
    if name == "estimators" and isinstance(value, list):
        return _combinations([_read_inner_estimator(name, item, depth) for item in value])
    if name in _TABLE_PARAMS and _is_flat_table(value):
        return [value]
    if isinstance(value, list):
        return [tuple(_read_literal(path, name, item) for item in value)]
    return [_read_literal(path, name, value)]


def _is_flat_table(value: Any) -> bool:
    return isinstance(value, dict) and not any(isinstance(item, dict | list) for item in value.values())


def _read_literal(path: str, name: str, value: Any) -> Any:
    if isinstance(value, bool | int | float):
        return value
    if not isinstance(value, str):
        raise ValueError(f"{name} must be a number, true or false, a word in quotes, or a list of those")
    if name in _TEXT_PARAMS:
        return value
    if name in _CHOICES:
        _check_choice(path, name, value)
        return value
    is_catboost_loss = path.startswith("catboost.") and _CATBOOST_LOSS.fullmatch(value)
    if not _WORD.fullmatch(value) and not is_catboost_loss:
        raise ValueError(f"{name} must be a single word, such as an option's name")
    # TOML has no null, so "none" stands for it. One parameter of PCA takes that word itself.
    if value.lower() == "none" and name != "power_iteration_normalizer":
        return None
    return value


def _check_choice(path: str, name: str, value: str) -> None:
    refusal = f"a plan cannot give {name} = {value[:80]!r}"
    if value not in _CHOICES[name]:
        raise ValueError(f"{refusal}; choose from {', '.join(_CHOICES[name])}")
    if name == "func" and not path.startswith("feature_engine."):  # elsewhere it is a callable
        raise ValueError(refusal)


def _read_inner_estimator(name: str, value: Any, depth: int) -> list[InnerEstimator]:
    table: Any = {"method": value} if isinstance(value, str) else value
    if not _is_estimator_table(table):
        raise ValueError(f'{name} must be a class name in quotes, or {{ method = "CLASS", params = {{…}} }}')
    if depth >= MOST_NESTING:
        raise ValueError(f"estimators are nested more than {MOST_NESTING} deep")
    path = class_path(table["method"])
    choices = read_params(path, table.get("params", {}), depth + 1)
    combinations = _combinations(list(choices.values()))
    return [InnerEstimator(path, tuple(zip(choices, values, strict=True))) for values in combinations]


def _is_estimator_table(table: Any) -> bool:
    if not isinstance(table, dict) or not set(table) <= {"method", "params"}:
        return False
    return isinstance(table.get("method"), str) and isinstance(table.get("params", {}), dict)


def _combinations(choices: list[list[Any]]) -> list[tuple[Any, ...]]:
    if prod(map(len, choices)) > MOST_INNER_CANDIDATES:
        raise ValueError(f"an inner estimator may have at most {MOST_INNER_CANDIDATES:,} candidates")
    return list(product(*choices))
