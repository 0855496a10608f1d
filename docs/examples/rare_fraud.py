"""ULB: train on resampled rows, and read recall and precision at the true ratio of 1 fraud in 580."""

import pandas as pd

import foldboost as fb

cards = pd.read_csv("creditcard.csv")
features = "amount_z = (Amount - mean(Amount)) / std(Amount)"
params = {"metric": "average_precision", "learning_rate": 0.05, "lambda_l2": 1, "num_iterations": 100}

for name, under, over in (("plain", None, None), ("undersampled", 1, None), ("oversampled", None, 1)):
    run = fb.cross_validate(
        cards, "Class", params, features=features, drop=["Time", "Amount"], undersample=under, oversample=over
    )
    print(f"{name}: average precision {run.score:.3f}")
    for threshold in (0.5, 0.9):
        counts = run.confusion(threshold)
        print(f"  at {threshold}: recall {counts.recall:.3f}, precision {counts.precision:.3f}")

fb.plots.class_counts(run).savefig("class_counts.png")
fb.report(run, "rare_fraud.html", threshold=0.9)
