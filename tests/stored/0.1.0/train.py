import pandas as pd
from sklearn.linear_model import Ridge
from sklearn.model_selection import cross_val_score
from sklearn.preprocessing import StandardScaler

rides = pd.read_csv("rides.csv")
X = StandardScaler().fit_transform(rides[["km", "stops"]])
print(cross_val_score(Ridge(), X, rides["minutes"]))
