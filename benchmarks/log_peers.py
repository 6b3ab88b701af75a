"""BG/NBD, with Gamma-Gamma for the spend. logs.py runs this with the Python that has `lifetimes`.

python log_peers.py CUSTOMERS.csv DAYS OUT.csv
"""

import sys

import pandas as pd
from lifetimes import BetaGeoFitter, GammaGammaFitter
from lifetimes.utils import ConvergenceError


def fitted(kind: type, *columns: pd.Series) -> object:
    """With the least penalty that converges."""
    for penalty in (0, 0.001, 0.01):
        try:
            return kind(penalizer_coef=penalty).fit(*columns)
        except ConvergenceError:
            continue
    return kind(penalizer_coef=0.1).fit(*columns)


def main(customers: str, days: float, out: str) -> None:
    rows = pd.read_csv(customers)
    history = rows["frequency"] - 1, rows["age"] - rows["recency"], rows["age"]
    model = fitted(BetaGeoFitter, *history)
    r, alpha = model.params_["r"], model.params_["alpha"]
    silent = ((alpha + rows["age"]) / (alpha + rows["age"] + days)) ** (r + history[0])
    chance = model.conditional_probability_alive(*history) * (1 - silent)
    visits = model.conditional_expected_number_of_purchases_up_to_time(days, *history)
    found = pd.DataFrame({"any": chance, "visits": visits.fillna(chance)})
    paid = (rows["spend"] / rows["frequency"]).clip(lower=0.01)
    if paid.nunique() > 1:
        scale = paid.mean()
        value = fitted(GammaGammaFitter, rows["frequency"], paid / scale)
        paid = scale * value.conditional_expected_average_profit(rows["frequency"], paid / scale)
    found.assign(amount=found["visits"] * paid).to_csv(out, index=False)


if __name__ == "__main__":
    main(sys.argv[1], float(sys.argv[2]), sys.argv[3])
