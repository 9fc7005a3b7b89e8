"""The examples' tables. All but the breast cancer table are made up, from fixed seeds."""

import numpy as np
import pandas as pd


def deliveries() -> pd.DataFrame:
    """One distance in two units, a cost that is a formula but for a few typos, and zones within cities."""
    rng, rows = np.random.default_rng(7), 600
    cities = {"Harbour": "Northport", "Old Town": "Northport", "Airport": "Northport"}
    cities |= {"Mill Lane": "Eastvale", "Campus": "Eastvale", "Ridge": "Southby"}
    zone = rng.choice(list(cities), rows)
    distance = (rng.gamma(4, 2.2, rows) + 0.5).round(2)
    route = (1.3 * distance + rng.normal(0, 1.7, rows)).clip(distance).round(2)
    stops = rng.poisson(3, rows) + 1
    fuel = rng.lognormal(0.3, 0.35, rows).round(2)
    price = rng.uniform(0.85, 1.3, rows).round(3)
    cost = (1.45 * fuel * price).round(3)
    cost[[16, 203, 388, 540]] *= 2
    return pd.DataFrame(
        {
            "order_id": [f"D{number}" for number in range(10_001, 10_001 + rows)],
            "postcode": [f"P{number:03}" for number in rng.integers(0, 200, rows)],
            "zone": zone,
            "city": [cities[name] for name in zone],
            "distance_km": distance,
            "distance_m": (1000 * distance).round().astype(int),
            "route_km": route,
            "stops": stops,
            "weight_kg": rng.lognormal(2, 0.6, rows).round(1),
            "rain_mm": rng.exponential(2, rows).round(1),
            "fuel_l": fuel,
            "price_index": price,
            "cost": cost,
            "duration_min": (30 + 0.9 * route + 1.5 * stops + rng.normal(0, 9, rows)).round(1),
        }
    )


def breast_cancer() -> pd.DataFrame:
    from sklearn.datasets import load_breast_cancer

    source = load_breast_cancer(as_frame=True)
    return source.data.rename(columns=lambda name: name.replace(" ", "_")).assign(
        diagnosis=source.target_names[source.target]
    )


def genes() -> pd.DataFrame:
    """Far more columns than rows, one module of genes that move together, and a response that is pure chance."""
    rng, rows, columns = np.random.default_rng(11), 60, 2000
    levels = rng.normal(0, 1, (rows, columns))
    module = rng.choice(columns, 8, replace=False)
    levels[:, module] = rng.normal(0, 1, (rows, 1)) * rng.choice([1, 1, -1], 8) + 0.3 * levels[:, module]
    frame = pd.DataFrame((7 + levels).round(1), columns=[f"gene_{number:04}" for number in range(1, columns + 1)])
    return frame.assign(response=rng.permutation(["responder", "non-responder"] * (rows // 2)))


def buildings() -> pd.DataFrame:
    """Columns that are related, as real ones are, and none of them redundant."""
    rng, rows = np.random.default_rng(3), 800
    area = rng.lognormal(4.7, 0.35, rows).round(1)
    age = rng.integers(1, 110, rows)
    insulation = (22 - 0.1 * age + rng.normal(0, 4, rows)).clip(0).round(1)
    occupants = rng.poisson(area / 60) + 1
    heating = rng.choice(["gas", "heat pump", "district"], rows)
    degree_days = rng.normal(2900, 350, rows).round().astype(int)
    use = 0.07 * area - 0.25 * insulation + 0.5 * occupants + 0.003 * degree_days - 3 * (heating == "heat pump")
    return pd.DataFrame(
        {
            "floor_area_m2": area,
            "age_years": age,
            "insulation_cm": insulation,
            "window_share": rng.beta(6, 20, rows).round(2),
            "occupants": occupants,
            "heating": heating,
            "degree_days": degree_days,
            "energy_mwh": (use + rng.normal(0, 2, rows)).round(2),
        }
    )
