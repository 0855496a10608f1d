#!/bin/sh
# IEEE-CIS: what features of the customer add on later rows, for customers seen in training and for new ones.
set -eu
features=$(dirname "$0")/customers.features
data="train_transaction.csv --join train_identity.csv --test test_transaction.csv --test-join test_identity.csv
      --target isFraud --id TransactionID --time TransactionDT --folds 3 --uid _uid"
params="-p num_leaves=256 -p learning_rate=0.02 -p feature_fraction=0.4 -p bagging_fraction=0.7
        -p num_iterations=2000 -p early_stopping_round=100"

grep '^_' "$features" > uid_only.features
foldboost cv $data $params --features uid_only.features --out without_customers "$@"
foldboost cv $data $params --features "$features" --out customers "$@"
