"""The estimators behind a plan's short names. Only what no library offers is written here."""
