#!/bin/sh
# IEEE-CIS: screen every input, train a fold for each month, and average by customer.
set -eu
features=$(dirname "$0")/card_fraud.features
data="train_transaction.csv --join train_identity.csv --test test_transaction.csv --test-join test_identity.csv
      --target isFraud --id TransactionID --time TransactionDT"

foldboost screen $data --features "$features" --out screen.csv

foldboost cv $data --features "$features" --drop-from screen.csv --group _month --folds 6 \
    --uid _uid --average-by-uid --out card_fraud \
    -p num_leaves=256 -p learning_rate=0.01 -p feature_fraction=0.5 -p bagging_fraction=0.7 \
    -p num_iterations=5000 -p early_stopping_round=100 "$@"

foldboost report card_fraud
