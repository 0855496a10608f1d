#!/usr/bin/env bash
# Installs what is needed, builds, makes up card transactions, and cross-validates without and with customer features.
# FOLDBOOST_SETUP=0 installs nothing, and uses the tools at hand.
set -euo pipefail
source "$(dirname "$0")/environment.sh"

[[ ${FOLDBOOST_SETUP:-1} == 0 ]] || scripts/setup.sh
cmake -B build
cmake --build build --target foldboost

mkdir -p build/demo
cd build/demo
python3 ../../scripts/demo_transactions.py transactions.csv
cat >uid.features <<'END'
_uid = key(card1, floor(TransactionDT / 86400) - D1)
uid_count = count(by=_uid)
uid_amount = mean(TransactionAmt, by=_uid)
amount_ratio = TransactionAmt / uid_amount
END

cross_validate() {
  ../foldboost cv transactions.csv --target isFraud --id TransactionID --time TransactionDT \
    -p num_iterations=150 -p learning_rate=0.05 -p min_data_in_leaf=40 "$@"
}

printf '\nWithout customer features\n'
cross_validate --out plain
printf '\nWith customer features\n'
cross_validate --features uid.features --out uid
printf '\nThe data, the features and both runs are in build/demo.\n'
