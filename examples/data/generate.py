"""Write the made-up tables of the guides. No row is of a real person."""

from pathlib import Path

import numpy as np
import polars as pl

HERE = Path(__file__).parent


def payments(n, rng):
    """Card payments, about 2% of them fraud."""
    amount, hour = rng.lognormal(3.5, 1.1, n).round(2), rng.normal(14, 5, n).round() % 24
    channel = rng.choice(["shop", "online", "phone"], n, p=[0.55, 0.4, 0.05])
    card_age, abroad, recent = rng.integers(1, 96, n), rng.random(n) < 0.08, rng.poisson(1.5, n)
    odds = 0.55 * np.log(amount) + 1.3 * (hour < 5) + 0.45 * recent + 1.4 * (card_age < 8) - 7.9
    odds += (channel != "shop") * (0.9 + 1.8 * abroad)
    return {
        "amount": amount, "hour": hour.astype(int), "channel": channel, "abroad": abroad,
        "card_months": card_age, "payments_today": recent,
        "outcome": np.where(rng.logistic(size=n) < odds, "fraud", "fine"),
    }  # fmt: skip


def policies(n, rng):
    """Motor policies, each with the years that it ran, its claims and what they cost."""
    age, power, points = rng.integers(18, 85, n), rng.integers(40, 180, n), rng.poisson(0.8, n)
    area = rng.choice(["city", "town", "country"], n, p=[0.3, 0.45, 0.25])
    years = np.minimum(rng.uniform(0.05, 1.6, n), 1).round(2)
    rate = 0.08 * (1 + 2.5 * np.exp((18 - age) / 7)) * (power / 90) ** 0.6 * 1.3**points
    claims = rng.poisson(years * rate * np.select([area == "city", area == "town"], [1.5, 1], 0.7))
    return {
        "age": age, "power": power, "points": points, "area": area, "years": years,
        "claims": claims, "paid": rng.gamma(2 * claims, 6 * power + 300).round().astype(int),
    }  # fmt: skip


def shops(n, rng):
    """Daily sales of eight shops, with a weekly pattern, a wandering level and promotions."""
    days = np.datetime64("2024-01-01") + np.arange(n // 8)
    week = np.array([0.8, 0.85, 0.9, 0.95, 1.15, 1.4, 0.95])[np.arange(len(days)) % 7]
    promotion = rng.random((8, len(days))) < 0.1
    level = rng.normal(0.0003, 0.012, promotion.shape).cumsum(axis=1) + rng.normal(5, 0.5, (8, 1))
    visitors = rng.poisson(4 * np.exp(level) * week * (1 + 0.4 * promotion))
    return {
        "shop": np.repeat(list("ABCDEFGH"), len(days)), "day": np.tile(days, 8),
        "promotion": promotion.ravel().astype(int), "visitors": visitors.ravel(),
        "sales": rng.binomial(visitors, 0.25).ravel(),
    }  # fmt: skip


if __name__ == "__main__":
    for make, n in ((payments, 12_000), (policies, 12_000), (shops, 2_880)):
        table = pl.DataFrame(make(n, np.random.default_rng(0)))
        table.write_csv(HERE / f"{make.__name__}.csv")
