#!/bin/sh
# CCF BDCI 2021: add another lender's safest rows and confident test rows, and blend.
set -eu
features=$(dirname "$0")/loans.features
data="train_public.csv --test test_public.csv --target is_Default --id loan_id
      --drop user_id,issue_date,earlies_credit_mon,class,work_year,post_code,region"
params="-p n_estimators=4000 -p early_stopping_round=100 -p learning_rate=0.03 -p num_leaves=32 -p max_depth=5
        -p colsample_bytree=0.65 -p subsample=0.9 -p reg_alpha=0.3 -p reg_lambda=0.3 -p min_split_gain=0.01
        -p min_child_weight=2"

foldboost cv $data $params --features "$features" --out own_rows "$@"
foldboost cv $data $params --features "$features" --out more_rows --teacher own_rows \
    --extra train_internet.csv --extra-below 0.08 --pseudo-below 0.05 --pseudo-above 0.6 "$@"

# Folds this small would stop by chance, some after two rounds, so the rounds are fixed.
foldboost cv $data $params --features "$features" --out more_folds --folds 15 \
    -p early_stopping_round=0 -p n_estimators=150 "$@"

foldboost blend own_rows more_rows more_folds --out loans
