"""Writes made-up card transactions in which fraud shows only against a customer's own habits.

As in real card data there is no customer id. Many customers share a `card1`, and `D1` is the days since the card was
opened, so `card1` and `day - D1` together tell them apart.
"""

import csv
import random
import sys

CUSTOMERS = 5_000
ROWS = 100_000
DAYS = 180
DAY = 86_400
FRAUD_RATE = 0.035
PRODUCTS = ["W", "C", "R", "H"]


def main(path: str) -> None:
    rng = random.Random(0)
    customers = [(rng.randrange(1000, 1400), -rng.randrange(600), rng.lognormvariate(4, 1.2)) for _ in range(CUSTOMERS)]
    with open(path, "w", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(
            ["TransactionID", "isFraud", "TransactionDT", "TransactionAmt", "ProductCD", "card1", "D1", "dist1"]
        )
        for row, time in enumerate(sorted(rng.randrange(DAYS * DAY) for _ in range(ROWS))):
            card, opened, usual_amount = rng.choice(customers)
            fraud = rng.random() < FRAUD_RATE
            amount = usual_amount * rng.lognormvariate(0.9 if fraud else 0, 0.5)
            product = rng.choices(PRODUCTS, [5, 3, 1, 1] if fraud else [7, 1, 1, 1])[0]
            distance = round(rng.expovariate(1 / (60 if fraud else 30))) if rng.random() < 0.4 else None
            writer.writerow(
                [row + 1, int(fraud), time, round(amount, 2), product, card, time // DAY - opened, distance]
            )


if __name__ == "__main__":
    main(sys.argv[1])
