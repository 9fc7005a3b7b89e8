"""Models whose VIFs and coefficients R has computed. To store them again: cd tests; python -m models.r_reference.

That needs Rscript with the packages car, MASS and survival. The tests need only r_values.json.
"""

import json
import subprocess
import tempfile
from pathlib import Path

from models.model_samples import cohort, matched_sets, panel

VALUES = Path(__file__).with_name("r_values.json")
MAIN = "age + bmi + waist + smoker + stage"

# By name: the table, the call in R, and the plan's keys. A model without a plan is only checked as a fit.
CASES = {
    "least squares": (cohort, f"lm(pressure ~ {MAIN}, d)", {"formula": f"pressure ~ {MAIN}", "model": "ols"}),
    "weights": (
        cohort,
        f"lm(pressure ~ {MAIN}, d, weights = weight)",
        {"formula": f"pressure ~ {MAIN}", "model": "ols", "weights": "weight"},
    ),
    "interactions": (
        cohort,
        "lm(log(cost) ~ age * stage + smoker * bmi + I(age^2) + log(dose), d)",
        {"formula": "np.log(cost) ~ age * stage + smoker * bmi + I(age**2) + np.log(dose)", "model": "ols"},
    ),
    "splines": (
        cohort,
        "lm(pressure ~ bs(age, df = 5) + ns(bmi, df = 4) + poly(waist, 3) + factor(clinic), d)",
        {"formula": "pressure ~ bs(age, df=5) + ns(bmi, df=4) + poly(waist, 3) + C(clinic)", "model": "ols"},
    ),
    "missing values": (
        cohort,
        "lm(pressure ~ bs(age, df = 5) + crp + bmi, d)",
        {"formula": "pressure ~ bs(age, df=5) + crp + bmi", "model": "ols"},
    ),
    "no intercept": (
        cohort,
        "lm(pressure ~ 0 + stage + age + bmi, d)",
        {"formula": "pressure ~ 0 + stage + age + bmi", "model": "ols"},
    ),
    "logistic": (
        cohort,
        f"glm(ill ~ {MAIN}, binomial, d, control = fine)",
        {"formula": f"ill ~ {MAIN}", "model": "logistic"},
    ),
    "weighted logistic": (
        cohort,
        f"glm(ill ~ {MAIN}, quasibinomial, d, weights = weight, control = fine)",
        {"formula": f"ill ~ {MAIN}", "model": "logistic", "weights": "weight"},
    ),
    "probit": (cohort, f"glm(ill ~ {MAIN}, binomial('probit'), d, control = fine)", None),
    "poisson": (
        cohort,
        f"glm(visits ~ {MAIN}, poisson, d, offset = log_years, control = fine)",
        {"formula": f"visits ~ {MAIN}", "model": "poisson", "offset": "log_years"},
    ),
    "offset in the formula": (
        cohort,
        f"glm(visits ~ {MAIN} + offset(log(dose / 2)), poisson, d, control = fine)",
        {"formula": f"visits ~ {MAIN} + offset(log(dose / 2))", "model": "poisson"},
    ),
    "negative binomial": (
        cohort,
        f"MASS::glm.nb(visits ~ {MAIN} + offset(log_years), d, control = fine)",
        {"formula": f"visits ~ {MAIN}", "model": "negative_binomial", "offset": "log_years"},
    ),
    "gamma": (
        cohort,
        f"glm(cost ~ {MAIN}, Gamma('log'), d, control = fine)",
        {"formula": f"cost ~ {MAIN}", "model": "gamma"},
    ),
    "inverse gamma": (cohort, f"glm(cost ~ {MAIN}, Gamma, d, control = fine)", None),
    "cox": (
        cohort,
        f"coxph(Surv(months, died) ~ {MAIN}, d)",
        {"formula": f"months ~ {MAIN}", "model": "cox", "event": "died"},
    ),
    "weighted cox": (
        cohort,
        f"coxph(Surv(months, died) ~ {MAIN}, d, weights = weight, robust = FALSE)",
        {"formula": f"months ~ {MAIN}", "model": "cox", "event": "died", "weights": "weight"},
    ),
    "stratified cox": (
        cohort,
        f"coxph(Surv(months, died) ~ {MAIN} + strata(clinic), d)",
        {"formula": f"Surv(months, died) ~ {MAIN} + strata(clinic)", "model": "cox"},
    ),
    "matched sets": (
        matched_sets,
        "coxph(Surv(order, ill) ~ age + bmi + waist + smoker + strata(set, stage), d)",
        {"formula": "Surv(order, ill) ~ age + bmi + waist + smoker + strata(set, stage)", "model": "cox"},
    ),
    "breslow": (cohort, f"coxph(Surv(months, died) ~ {MAIN}, d, ties = 'breslow')", None),
    "fixed effects": (
        panel,
        "lm(wage ~ hours + union + factor(year) + factor(person), d)",
        {"formula": "wage ~ hours + union + C(year) + C(person)", "model": "ols"},
    ),
    "poisson fixed effects": (
        panel,
        "glm(trips ~ hours + union + factor(year) + factor(person), poisson, d, control = fine)",
        {"formula": "trips ~ hours + union + C(year) + C(person)", "model": "poisson"},
    ),
}

SCRIPT = """
library(survival); library(splines)
fine <- glm.control(epsilon = 1e-13, maxit = 200)
d <- read.csv("{table}")
fit <- {call}
vifs <- suppressMessages(suppressWarnings(car::vif(fit)))
if (is.matrix(vifs)) vifs <- vifs[, 1]
vifs <- vifs[!startsWith(names(vifs), "strata")]
first <- intersect(c("age", "bmi", "hours"), names(coef(fit)))[1]
cat(sprintf("%.12g", c(vifs, coef(fit)[first], sqrt(diag(vcov(fit)))[first])))
"""


def main():
    values = {}
    with tempfile.TemporaryDirectory() as folder:
        for name, (make, call, _) in CASES.items():
            table = Path(folder, "d.csv")
            make().to_csv(table, index=False)
            script = SCRIPT.format(table=table.as_posix(), call=call)
            printed = subprocess.run(["Rscript", "-e", script], capture_output=True, text=True, check=True).stdout
            *vifs, coefficient, error = (None if word == "NA" else float(word) for word in printed.split())
            values[name] = {"vifs": vifs, "coefficient": coefficient, "error": error}
    VALUES.write_text(json.dumps(values, indent=1) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
