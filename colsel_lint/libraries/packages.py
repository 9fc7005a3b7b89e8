"""Packages whose functions are trusted to learn nothing from rows, unless the table lists them."""

import sys

ARRAY_PACKAGES = frozenset(
    {"numpy", "pandas", "scipy", "polars", "pyspark", "dask", "torch", "tensorflow", "jax", "cupy", "cudf", "xarray"}
)
PLOT_PACKAGES = frozenset({"matplotlib", "seaborn", "plotly", "pylab", "altair", "bokeh", "missingno"})
# Their functions work on one image, scan or recording, which becomes one row of a table.
SAMPLE_PACKAGES = frozenset({"cv2", "PIL", "skimage", "imageio", "librosa", "nibabel", "pydicom", "SimpleITK"})
KNOWN_PACKAGES = (
    ARRAY_PACKAGES
    | PLOT_PACKAGES
    | SAMPLE_PACKAGES
    | {"sklearn", "statsmodels", "patsy", "formulaic", "imblearn", "lifelines", "linearmodels", "sksurv"}
    | {"xgboost", "lightgbm", "catboost", "keras", "torchvision", "optuna", "shap", "pycaret", "kedro", "mlflow"}
    | {"tsfresh", "pandera", "pydantic", "sqlalchemy", "loguru", "rich", "tabulate", "colsel_lint"}
    | {"joblib", "tqdm", "yaml", "click", "IPython", "streamlit", "wandb", "nltk", "rdkit"}
)


def is_trusted(package: str) -> bool:
    return package in KNOWN_PACKAGES or package in sys.stdlib_module_names
