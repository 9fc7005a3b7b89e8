import pandas as pd
from sklearn.linear_model import Ridge
from sklearn.model_selection import KFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

homes = pd.read_csv("buildings.csv")
X = pd.get_dummies(homes.drop(columns="energy_mwh"), drop_first=True)
y = homes["energy_mwh"]

model = make_pipeline(StandardScaler(), Ridge(alpha=1.0))
print(cross_val_score(model, X, y, cv=KFold(5, shuffle=True, random_state=0), scoring="r2").mean())
