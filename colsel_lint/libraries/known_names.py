"""The table itself. To teach colsel-lint another class or function, add its name to a line.

A name is bare, or `package.name` where the bare name would be ambiguous, or `package.*` for the rest of a package.
Submodules are left out, so that a name is found under its old module paths too. Base classes are listed for live
objects, which count as their nearest listed base.
"""

from colsel_lint.libraries.entries import MODEL, STATELESS, Entry

Lines = list[tuple[Entry, str]]


def _selector(method: str | None = None) -> Entry:
    return Entry("select", True, method)


def _ranking(method: str | None = None) -> Entry:
    return Entry("rank", True, method)


def _unsupervised(method: str | None = None) -> Entry:
    return Entry("prepare", False, method)


def _supervised(method: str | None = None) -> Entry:
    return Entry("prepare", True, method)


def _model(method: str) -> Entry:
    return Entry("model", True, method)


_SELECTORS: Lines = [
    (_selector("anova"), "SelectKBest SelectPercentile SelectFpr SelectFdr SelectFwe GenericUnivariateSelect"),
    (_selector("stepwise"), "SequentialFeatureSelector"),
    (_selector("rfe"), "RFE RFECV RecursiveFeatureElimination ShapRFECV"),
    (_selector("lasso"), "RandomizedLasso RandomizedLogisticRegression"),
    (_selector("exhaustive"), "ExhaustiveFeatureSelector"),
    (_selector("tree_importance"), "BorutaPy BorutaShap"),
    (_selector("information_value"), "SelectByInformationValue"),
    (_selector("mrmr"), "MRMR"),
    (_selector(), "SelectFromModel StabilitySelection GeneticSelectionCV GAFeatureSelectionCV"),
    (_selector(), "ReliefF SURF SURFstar MultiSURF MultiSURFstar"),  # skrebate
    (_selector(), "RecursiveFeatureAddition SelectByShuffling ProbeFeatureSelection"),  # feature-engine
    (_selector(), "SelectBySingleFeaturePerformance SelectByTargetMeanPerformance"),
    (_selector(), "tsfresh.FeatureSelector RelevantFeatureAugmenter"),
    (_selector("chi2"), "ChiSqSelector"),  # PySpark
    (_selector("anova"), "UnivariateFeatureSelector"),
    (Entry("select", False, "variance"), "VarianceThreshold DropConstantFeatures VarianceThresholdSelector"),
    (Entry("select", False, "drop_redundant"), "DropRedundant DropDuplicateFeatures DropCorrelatedFeatures"),
    (Entry("select", False, "drop_redundant"), "SmartCorrelatedSelection"),
    (Entry("select"), "DropHighPSIFeatures"),
    (Entry("fit-and-apply", True), "scorecardpy.var_filter tsfresh.select_features extract_relevant_features"),
]

_RANKINGS: Lines = [
    (_ranking("anova"), "f_classif"),
    (_ranking("correlation"), "f_regression r_regression"),
    (_ranking("chi2"), "sklearn.chi2"),
    (_ranking("chi2"), "pyspark.test"),  # ChiSquareTest.test
    (_ranking("mutual_info"), "mutual_info_classif mutual_info_regression"),
    (_ranking("mrmr"), "mrmr_classif mrmr_regression pymrmr.mRMR"),
    (_ranking(), "skfeature.* calculate_relevance_table"),
    (Entry("rank", False, "drop_redundant"), "variance_inflation_factor"),
    (Entry("importance"), "permutation_importance"),
    (Entry("explain"), "TreeExplainer LinearExplainer shap.Explainer"),
    # scipy.stats, and tests of other libraries that are called alike
    (Entry("associate", False, "correlation"), "numpy.corrcoef pearsonr pointbiserialr kendalltau linregress"),
    (Entry("associate", False, "correlation"), "weightedtau somersd chatterjeexi"),
    (Entry("associate", False, "spearman"), "spearmanr"),
    (Entry("associate", False, "mutual_info"), "mutual_info_score normalized_mutual_info_score"),
    (Entry("associate", False, "chi2"), "chi2_contingency fisher_exact barnard_exact boschloo_exact"),
    (Entry("compare", True, "anova"), "f_oneway alexandergovern"),
    (Entry("compare", True), "ttest_ind ttest_rel mannwhitneyu ranksums kruskal wilcoxon brunnermunzel median_test"),
    (Entry("compare", True), "ks_2samp anderson_ksamp cramervonmises_2samp epps_singleton_2samp"),
    (Entry("compare", True), "logrank_test multivariate_logrank_test pairwise_logrank_test"),  # lifelines
]

_TRANSFORMERS: Lines = [
    (_unsupervised("standardize"), "StandardScaler MinMaxScaler MaxAbsScaler RobustScaler MeanNormalizationScaler"),
    (_unsupervised("standardize"), "PowerTransformer QuantileTransformer"),
    (_unsupervised("impute"), "SimpleImputer Imputer KNNImputer IterativeImputer PerColumnImputer"),
    (_unsupervised("impute"), "MeanMedianImputer EndTailImputer RandomSampleImputer CategoricalImputer"),
    (_unsupervised("pca"), "PCA KernelPCA IncrementalPCA SparsePCA MiniBatchSparsePCA RandomizedPCA TruncatedSVD"),
    (_unsupervised("pca"), "PrincipalComponentAnalysis RBFKernelPCA"),  # mlxtend
    (_unsupervised(), "FastICA FactorAnalysis NMF MiniBatchNMF LatentDirichletAllocation FeatureAgglomeration"),
    (_unsupervised(), "DictionaryLearning MiniBatchDictionaryLearning BernoulliRBM Nystroem KernelCenterer"),
    (_unsupervised(), "Isomap LocallyLinearEmbedding TSNE UMAP RandomTreesEmbedding"),
    (_unsupervised(), "KNeighborsTransformer RadiusNeighborsTransformer KBinsDiscretizer SplineTransformer"),
    (_unsupervised(), "CountVectorizer TfidfVectorizer TfidfTransformer pyspark.IDF pyspark.Word2Vec"),
    (_unsupervised(), "CountEncoder CountFrequencyEncoder Winsorizer BoxCoxTransformer YeoJohnsonTransformer"),
    (_unsupervised(), "EqualFrequencyDiscretiser EqualWidthDiscretiser GeometricWidthDiscretiser QuantileDiscretizer"),
    (_unsupervised(), "RareLabelEncoder OutlierTrimmer StringSimilarityEncoder LogCpTransformer"),  # feature-engine
    (_unsupervised(), "KMeans MiniBatchKMeans GaussianMixture"),  # whose clusters may become a feature
    (_unsupervised("standardize"), "mlxtend.MeanCenterer SquashingScaler"),
    (_unsupervised(), "GapEncoder skrub.StringEncoder TableVectorizer"),  # skrub
    (_supervised(), "LinearDiscriminantAnalysis sklearn.LDA NeighborhoodComponentsAnalysis"),
    (_supervised(), "PLSRegression PLSCanonical PLSSVD CCA DecisionTreeDiscretiser DecisionTreeFeatures"),
    (_supervised("target_encode"), "TargetEncoder CatBoostEncoder LeaveOneOutEncoder JamesSteinEncoder"),
    (_supervised("target_encode"), "MEstimateEncoder GLMMEncoder QuantileEncoder SummaryEncoder CountTargetEncoder"),
    (_supervised("target_encode"), "MeanEncoder DecisionTreeEncoder ContinuousOptimalBinning AggTarget"),
    (_supervised("target_encode"), "feature_engine.OrdinalEncoder"),  # it orders the labels by the target's mean
    (_supervised("woe"), "WOEEncoder WoEEncoder BinningProcess OptimalBinning MulticlassOptimalBinning"),
    (STATELESS, "LabelEncoder LabelBinarizer MultiLabelBinarizer OneHotEncoder OrdinalEncoder BinaryEncoder"),
    (STATELESS, "Normalizer Binarizer PolynomialFeatures FunctionTransformer MissingIndicator SparseCoder"),
    (STATELESS, "DictVectorizer HashingVectorizer FeatureHasher HashingEncoder PatchExtractor"),
    (STATELESS, "GaussianRandomProjection SparseRandomProjection RBFSampler AdditiveChi2Sampler SkewedChi2Sampler"),
    (STATELESS, "PolynomialCountSketch DropFeatures LogTransformer ArbitraryNumberImputer AddMissingIndicator"),
    (STATELESS, "BackwardDifferenceEncoder GrayEncoder HelmertEncoder PolynomialEncoder SumEncoder"),
    (STATELESS, "BaseNEncoder MultiHotEncoder RankHotEncoder MinHashEncoder DatetimeEncoder"),
    (STATELESS, "mlxtend.ColumnSelector DenseTransformer CopyTransformer tsfresh.FeatureAugmenter"),
    # The rest of feature-engine. Its lags and windows are shifted by one row unless it is told otherwise.
    (STATELESS, "ArbitraryDiscretiser ArbitraryOutlierCapper ArcsinTransformer ArcSinhTransformer DropMissingData"),
    (STATELESS, "ReciprocalTransformer MathFeatures RelativeFeatures CyclicalFeatures GeoDistanceFeatures"),
    (STATELESS, "DatetimeFeatures DatetimeOrdinal DatetimeSubtraction MatchCategories MatchVariables TextFeatures"),
    (STATELESS, "LagFeatures WindowFeatures ExpandingWindowFeatures"),
    (STATELESS, "feature_engine.PowerTransformer"),  # its exponent is given, unlike scikit-learn's
    (STATELESS, "StringIndexer IndexToString VectorAssembler VectorIndexer VectorSlicer OneHotEncoderEstimator"),
    (STATELESS, "Bucketizer HashingTF RegexTokenizer pyspark.Tokenizer StopWordsRemover SQLTransformer"),
    (STATELESS, "RFormula PolynomialExpansion ElementwiseProduct VectorSizeHint pyspark.NGram pyspark.DCT"),
    (STATELESS, "pyspark.Interaction MinHashLSH BucketedRandomProjectionLSH"),
    (Entry("rescale", False, "standardize"), "sklearn.scale minmax_scale maxabs_scale robust_scale zscore"),
    (Entry("rescale"), "scipy.boxcox scipy.yeojohnson"),
    (Entry("rescale", False, "standardize"), "minmax_scaling mlxtend.standardize"),
    (Entry("rescale", False, "impute"), "tsfresh.impute tsfresh.extract_features"),
    (Entry("rescale"), "power_transform quantile_transform"),
    (Entry("fit", True, "woe"), "scorecardpy.woebin"),
    (Entry("apply"), "scorecardpy.woebin_ply"),
]

_RESAMPLERS: Lines = [
    (Entry("resample", True, "oversample"), "SMOTE SMOTENC SMOTEN BorderlineSMOTE SVMSMOTE KMeansSMOTE ADASYN"),
    (Entry("resample", True, "oversample"), "RandomOverSampler SMOTEENN SMOTETomek smote_variants.*"),
    # These choose rows by their neighbours' classes, so that the rows left are easier than new ones.
    (Entry("resample", True), "InstanceHardnessThreshold EditedNearestNeighbours RepeatedEditedNearestNeighbours"),
    (Entry("resample", True), "AllKNN NeighbourhoodCleaningRule TomekLinks OneSidedSelection"),
    (Entry("resample", True), "CondensedNearestNeighbour NearMiss ClusterCentroids"),
    (Entry("stateless", undersamples=True), "RandomUnderSampler"),
    (Entry("bootstrap"), "sklearn.resample"),
    (Entry("shuffle"), "sklearn.shuffle"),
]

# A class that is not listed is taken for a model too, once it is fitted and predicts.
_MODELS: Lines = [
    (_model("ols"), "LinearRegression"),
    (_model("logistic"), "LogisticRegression LogisticRegressionCV"),
    (_model("ridge"), "Ridge RidgeCV RidgeClassifier RidgeClassifierCV BayesianRidge SGDClassifier SGDRegressor"),
    (_model("lasso"), "Lasso LassoCV LassoLars LassoLarsCV LassoLarsIC"),
    (_model("elastic_net"), "ElasticNet ElasticNetCV"),
    (_model("poisson"), "PoissonRegressor"),
    (_model("gamma"), "GammaRegressor"),
    (_model("knn"), "KNeighborsClassifier KNeighborsRegressor"),
    (_model("svm"), "SVC SVR NuSVC NuSVR LinearSVC LinearSVR"),
    (_model("random_forest"), "BaseForest RandomForestClassifier RandomForestRegressor"),
    (_model("random_forest"), "ExtraTreesClassifier ExtraTreesRegressor BalancedRandomForestClassifier"),
    (_model("random_forest"), "BaseDecisionTree DecisionTreeClassifier DecisionTreeRegressor"),
    (_model("gradient_boosting"), "BaseGradientBoosting GradientBoostingClassifier GradientBoostingRegressor"),
    (_model("gradient_boosting"), "BaseHistGradientBoosting HistGradientBoostingClassifier"),
    (_model("gradient_boosting"), "HistGradientBoostingRegressor XGBModel XGBClassifier XGBRegressor"),
    (_model("gradient_boosting"), "LGBMModel LGBMClassifier LGBMRegressor"),
    (_model("gradient_boosting"), "CatBoost CatBoostClassifier CatBoostRegressor"),
    (MODEL, "StackingClassifier StackingRegressor VotingClassifier VotingRegressor"),
    (Entry("network", True), "torch.Module torch.Sequential torch.Linear LightningModule"),
    (Entry("booster-train"), "xgboost.train lightgbm.train catboost.train"),
    (Entry("dataset"), "DMatrix lightgbm.Dataset catboost.Pool"),
    (Entry("batches"), "TensorDataset DataLoader torch.Subset SubsetRandomSampler"),
    (STATELESS, "lightgbm.early_stopping"),
]

_INFERENCE: Lines = [
    (Entry("inference", True), "OLS WLS GLS GLM RLM Logit Probit MNLogit QuantReg OrderedModel GEE MixedLM PHReg"),
    (Entry("inference", True), "statsmodels.Poisson statsmodels.NegativeBinomial GLSAR ConditionalLogit"),
    (Entry("inference", True), "GeneralizedPoisson ZeroInflatedPoisson ZeroInflatedNegativeBinomialP BetaModel"),
    (Entry("inference", True), "PanelOLS PooledOLS BetweenOLS FirstDifferenceOLS RandomEffects FamaMacBeth"),
    (Entry("inference", True), "IV2SLS IVLIML IVGMM IVGMMCUE AbsorbingLS"),
    (Entry("formula", True), "statsmodels.ols statsmodels.wls statsmodels.gls statsmodels.glm statsmodels.rlm"),
    (Entry("formula", True), "statsmodels.logit statsmodels.probit statsmodels.mnlogit statsmodels.poisson"),
    (Entry("formula", True), "statsmodels.negativebinomial statsmodels.quantreg statsmodels.mixedlm"),
    (Entry("formula", True), "statsmodels.gee statsmodels.ordinal_gee statsmodels.nominal_gee statsmodels.glsar"),
    (Entry("formula", True), "statsmodels.phreg statsmodels.from_formula linearmodels.from_formula"),
    (Entry("survival", True), "CoxPHFitter CoxTimeVaryingFitter WeibullAFTFitter LogNormalAFTFitter"),
    (Entry("survival", True), "LogLogisticAFTFitter GeneralizedGammaRegressionFitter"),
    (Entry("survival", True), "PiecewiseExponentialRegressionFitter CRCSplineFitter AalenAdditiveFitter"),
    (Entry("design"), "patsy.dmatrices"),
    (Entry("summary"), "anova_lm summary_col linearmodels.compare"),
]

_VALIDATION: Lines = [
    (Entry("pipeline"), "Pipeline make_pipeline FeatureUnion make_union SklearnTransformerWrapper"),
    (Entry("columns"), "ColumnTransformer make_column_transformer DataFrameMapper"),
    (Entry("frozen"), "FrozenEstimator"),
    (Entry("clone"), "sklearn.clone"),
    (Entry("search"), "GridSearchCV RandomizedSearchCV HalvingGridSearchCV HalvingRandomSearchCV"),
    (Entry("search"), "OptunaSearchCV BayesSearchCV pyspark.CrossValidator TrainValidationSplit"),
    (Entry("study"), "create_study bayes_opt.BayesianOptimization"),
    (Entry("optimize"), "hyperopt.fmin gp_minimize forest_minimize differential_evolution dual_annealing"),
    (Entry("folds", False, "kfold"), "KFold RepeatedKFold ShuffleSplit LeaveOneOut LeavePOut"),
    (Entry("folds", False, "stratified"), "StratifiedKFold RepeatedStratifiedKFold StratifiedShuffleSplit"),
    (Entry("folds", False, "group"), "GroupKFold StratifiedGroupKFold GroupShuffleSplit"),
    (Entry("folds", False, "group"), "LeaveOneGroupOut LeavePGroupsOut"),
    (Entry("folds", False, "time"), "TimeSeriesSplit"),
    (Entry("split"), "train_test_split"),
    (Entry("split-table"), "scorecardpy.split_df"),
    (Entry("split-dataset"), "torch.random_split"),
    (Entry("cross-validate"), "cross_val_score cross_validate cross_val_predict permutation_test_score"),
    (Entry("cross-validate"), "learning_curve validation_curve k_fold_cross_validation cross_val_multiscore"),
    (Entry("booster-cv"), "xgboost.cv lightgbm.cv catboost.cv"),
    (Entry("experiment"), "pycaret.setup pycaret.ClassificationExperiment pycaret.RegressionExperiment"),
    (Entry("experiment"), "pycaret.TSForecastingExperiment"),
    (Entry("metric"), "classification_report confusion_matrix roc_curve precision_recall_curve matthews_corrcoef"),
    (Entry("metric"), "precision_recall_fscore_support from_predictions perf_eva"),
    (Entry("metric"), "concordance_index concordance_index_censored MulticlassMetrics BinaryClassificationMetrics"),
    (Entry("evaluator"), "BinaryClassificationEvaluator MulticlassClassificationEvaluator RegressionEvaluator"),
    (Entry("evaluator"), "MultilabelClassificationEvaluator RankingEvaluator"),
]

_FILES_AND_ARRAYS: Lines = [
    (Entry("read"), "numpy.loadtxt numpy.genfromtxt joblib.load pickle.load dill.load cloudpickle.load load_npz"),
    (Entry("read"), "torch.load keras.load_model DeltaTable"),
    (Entry("query"), "read_sql read_sql_query read_sql_table read_gbq read_database read_database_uri duckdb.sql"),
    (Entry("archive"), "numpy.load loadmat"),
    (Entry("write"), "numpy.savetxt numpy.save numpy.savez numpy.savez_compressed save_npz write_deltalake"),
    (Entry("dump"), "joblib.dump pickle.dump dill.dump cloudpickle.dump torch.save json.dump yaml.dump"),
    (Entry("dump"), "yaml.safe_dump"),
    (Entry("settings"), "yaml.safe_load yaml.load yaml.full_load json.load json.loads omegaconf.load"),
    (Entry("settings"), "tomllib.load tomllib.loads tomli.load tomli.loads toml.load toml.loads"),
    (Entry("blank"), "numpy.zeros numpy.ones numpy.empty numpy.full numpy.linspace"),
    (Entry("positions"), "numpy.arange numpy.permutation numpy.choice torch.randperm"),
    (Entry("positions"), "numpy.rand numpy.random numpy.uniform"),
    (Entry("node"), "kedro.node kedro.Node"),
]

LIBRARY: dict[str, Entry] = {
    name: entry
    for lines in (
        _SELECTORS,
        _RANKINGS,
        _TRANSFORMERS,
        _RESAMPLERS,
        _MODELS,
        _INFERENCE,
        _VALIDATION,
        _FILES_AND_ARRAYS,
    )
    for entry, names in lines
    for name in names.split()
}
