"""Small generated files with the names, columns and spellings of the competitions' own, in the current folder."""

import numpy as np
import pandas as pd

DAY = 86400
MONTHS = ["Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"]
ACCOUNTS = "ahor aval cco cder cno ctju ctma ctop ctpp deco deme dela ecue fond hip plan pres reca tjcr valo viv"
PRODUCTS = [
    *(f"ind_{name}_fin_ult1" for name in ACCOUNTS.split()),
    *("ind_nomina_ult1", "ind_nom_pens_ult1", "ind_recibo_ult1"),
]


def sparse(rng, values, missing):
    return pd.Series(values).where(rng.random(len(values)) > missing)


def identities(rng, ids):
    rows = len(ids)
    columns = {f"id_{i:02}": sparse(rng, rng.integers(0, 50, rows), 0.3) for i in range(1, 39)}
    words = {
        **dict.fromkeys(["id_12", "id_15", "id_16", "id_27", "id_28", "id_29"], ("Found", "NotFound")),
        **dict.fromkeys(["id_35", "id_36", "id_37", "id_38"], ("T", "F")),
        "id_23": ("IP_PROXY:HIDDEN", "IP_PROXY:TRANSPARENT"),
        "id_30": ("Android 7.0", "iOS 11.1.2", "Windows 10", "Linux"),
        "id_31": ("chrome 62.0", "mobile safari 11.0", "samsung browser 6.2"),
        "id_33": ("2220x1080", "1334x750"),
        "id_34": ("match_status:1", "match_status:2"),
        "DeviceType": ("mobile", "desktop"),
        "DeviceInfo": ("SAMSUNG SM-G892A Build/NRD90M", "iOS Device", "Windows", "Moto G (5)", "rv:11.0", "8050"),
    }
    columns |= {name: sparse(rng, rng.choice(choices, rows), 0.1) for name, choices in words.items()}
    return pd.DataFrame({"TransactionID": ids, **columns})


def ieee_cis(train_rows=3000, test_rows=1000):
    """Fraud goes mostly by customer. V1 follows it early in the year and opposes it later, and V2 drifts."""
    rng = np.random.default_rng(0)
    rows = train_rows + test_rows
    days = np.sort([*rng.uniform(1, 182, train_rows), *rng.uniform(213, 395, test_rows)])
    customer = (days * 1.5).astype(int) + rng.integers(0, 150, rows)
    card, address, opened, risk = rng.random((4, customer.max() + 1))[:, customer]
    amount = (rng.gamma(4, 10 + 20 * risk) + 1).round(2)
    fraud = (rng.logistic(size=rows) < 6 * (risk > 0.85) - 4 + (amount > 100)).astype(int)

    columns = {"TransactionID": 2987000 + np.arange(rows), "isFraud": fraud, "TransactionDT": (days * DAY).astype(int)}
    columns |= {"TransactionAmt": amount, "ProductCD": rng.choice(list("WCRHS"), rows), "card1": 1000 + card // 0.05}
    columns |= {f"card{i}": sparse(rng, 100 + card // 0.1 * i, 0.05) for i in (2, 3, 5)}
    columns |= {"card4": sparse(rng, np.where(card < 0.5, "visa", "mastercard"), 0.05)}
    columns |= {"card6": sparse(rng, np.where(card < 0.7, "debit", "credit"), 0.05), "addr1": 100 + address // 0.1}
    columns |= {name: sparse(rng, rng.integers(0, 90, rows), 0.5) for name in ("addr2", "dist1", "dist2")}
    columns |= {f"{who}_emaildomain": sparse(rng, rng.choice(["gmail.com", "aol.com"], rows), 0.2) for who in "PR"}
    columns |= {f"C{i}": rng.poisson(1 + (i == 1) * 3 * fraud) for i in range(1, 15)}
    columns |= {"D1": days // 1 + opened // 0.005}
    columns |= {f"D{i}": sparse(rng, rng.integers(0, 400, rows), 0.4) for i in range(2, 16)}
    columns |= {
        f"M{i}": sparse(rng, rng.choice(["M0", "M1"] if i == 4 else ["T", "F"], rows), 0.4) for i in range(1, 10)
    }
    columns |= {
        "V1": (fraud * (90 - days) / 30 + rng.normal(size=rows)).round(1),
        "V2": rng.poisson(1 + 9 * (days > 200)),
    }
    columns |= {f"V{i}": sparse(rng, rng.poisson(0.2, rows), 0.5) for i in range(3, 340)}

    frame = pd.DataFrame(columns)
    train, test = frame[:train_rows], frame[train_rows:]
    train.to_csv("train_transaction.csv", index=False)
    test.drop(columns="isFraud").to_csv("test_transaction.csv", index=False)
    identities(rng, train.TransactionID.to_numpy()[::4]).to_csv("train_identity.csv", index=False)
    identity = identities(rng, test.TransactionID.to_numpy()[::4])
    identity.rename(columns=lambda name: name.replace("id_", "id-")).to_csv("test_identity.csv", index=False)
    return test[["TransactionID", "isFraud"]]


def santander_customers(rng, count):
    words = {
        "ind_empleado": "NA",
        "pais_residencia": ["ES", "FR"],
        "sexo": "HV",
        "fecha_alta": ["2012-08-10", "2015-01-12"],
    }
    words |= {"ind_nuevo": [" 0", " 1"], "antiguedad": ["      6", "     35", "     NA"], "indrel": [" 1", "99"]}
    words |= {"ult_fec_cli_1t": ["", "2015-07-02"], "indrel_1mes": ["1", "1.0", "3", "P", ""], "tiprel_1mes": "AI"}
    words |= {"indresi": "SN", "indext": "SN", "conyuemp": ["", "N"], "canal_entrada": ["KHL", "KHE", "007"]}
    words |= {"indfall": "SN", "tipodom": [" 1"], "cod_prov": ["29", " 8", "NA"], "nomprov": ["MALAGA", "CORUÑA, A"]}
    words |= {"ind_actividad_cliente": [" 0", " 1"], "renta": ["87218.1", "35548.74", "         NA"]}
    words |= {"segmento": ["02 - PARTICULARES", "03 - UNIVERSITARIO"], "age": [" 23", " 35", " 68", " NA"]}
    columns = {name: rng.choice(list(choices), count) for name, choices in words.items()}
    return pd.DataFrame({"ncodpers": 15000 + np.arange(count), **columns})


def santander(count=1000):
    """Each customer has one product every other month, and some months are absent. Returns those products."""
    rng = np.random.default_rng(0)
    customers = santander_customers(rng, count).assign(
        habit=rng.integers(16, 24, count), phase=rng.integers(0, 2, count)
    )
    months = []
    for number, month in enumerate(pd.period_range("2015-01", "2016-05", freq="M")):
        flags = (customers.habit.to_numpy()[:, None] == np.arange(24)) & (
            (customers.phase == number % 2).to_numpy()[:, None]
        )
        flags = pd.DataFrame(flags.astype(int), columns=PRODUCTS)
        flags["ind_nomina_ult1"] = flags.ind_nomina_ult1.map(" {}".format).where(rng.random(count) > 0.02, "NA")
        rows = pd.concat([customers.drop(columns=["habit", "phase"]), flags], axis=1)
        rows.insert(0, "fecha_dato", f"{month}-28")
        months.append(rows[rng.random(count) > 0.03])
    pd.concat(months).to_csv("train_ver2.csv", index=False)
    test = months[-1].drop(columns=PRODUCTS).assign(fecha_dato="2016-06-28")
    test.to_csv("test_ver2.csv", index=False)
    due = customers.loc[test.index].query("phase == 1")
    return pd.Series(np.array(PRODUCTS)[due.habit], due.ncodpers)


def creditcard(rows=6000):
    rng = np.random.default_rng(0)
    fraud = (rng.random(rows) < 0.015).astype(int)
    columns = {f"V{i}": (rng.normal(size=rows) + 4 / i * fraud).round(4) for i in range(1, 29)}
    frame = pd.DataFrame({"Time": np.arange(rows) * 20.0, **columns, "Amount": rng.gamma(1, 90, rows).round(2)})
    frame.assign(Class=fraud).to_csv("creditcard.csv", index=False)


def loan_rows(rng, first, rows, outside):
    grade, month, year = rng.integers(0, 7, rows), rng.choice(MONTHS, rows), rng.integers(1985, 2013, rows)
    issued = pd.to_datetime({"year": rng.integers(2013, 2018, rows), "month": rng.integers(1, 13, rows), "day": 1})
    numbers = """total_loan year_of_loan interest monthly_payment house_exist censor_status use post_code region
        debt_loan_ratio del_in_18month scoring_low scoring_high pub_dero_bankrup recircle_b recircle_u
        initial_list_status
        title policy_code f0 f1 f2 f3 f4 early_return early_return_amount early_return_amount_3mon"""
    if outside:
        numbers += " house_loan_status marriage offsprings f5"
        texts = {"issue_date": issued.dt.strftime("%Y-%m-%d"), "sub_class": "C1", "work_type": "其他"}
        texts["earlies_credit_mon"] = [f"{m}-{y}" for m, y in zip(month, year, strict=True)]
    else:
        numbers += " known_outstanding_loan known_dero app_type"
        texts = {"issue_date": [f"{day.year}/{day.month}/1" for day in issued]}
        texts["earlies_credit_mon"] = [
            f"{y - 2000}-{m}" if y > 2000 else f"{m}-{y % 100:02}" for m, y in zip(month, year, strict=True)
        ]
    texts |= {"class": np.array(list("ABCDEFG"))[grade], "employer_type": rng.choice(["政府机构", "普通企业"], rows)}
    texts |= {"industry": rng.choice(["金融业", "农、林、牧、渔业"], rows)}
    texts |= {"work_year": sparse(rng, rng.choice(["< 1 year", "1 year", "3 years", "10+ years"], rows), 0.06)}
    columns = {name: sparse(rng, rng.integers(1, 30, rows), 0.1 * name.startswith("f")) for name in numbers.split()}
    frame = pd.DataFrame({"loan_id": first + np.arange(rows), "user_id": np.arange(rows), **columns, **texts})
    return frame, (rng.logistic(size=rows) < 0.6 * grade - 0.25 * frame.early_return - 0.5).astype(int)


def loans():
    rng = np.random.default_rng(0)
    windows = {"index": False, "encoding": "utf-8-sig", "lineterminator": "\r\n"}
    train, label = loan_rows(rng, 1_000_000, 1500, outside=False)
    train.assign(is_Default=label).to_csv("train_public.csv", **windows)
    outside, label = loan_rows(rng, 0, 2000, outside=True)
    outside.assign(is_default=label).to_csv("train_internet.csv", index=False)
    test, label = loan_rows(rng, 1_100_000, 600, outside=False)
    test.to_csv("test_public.csv", **windows)
    return test[["loan_id"]].assign(is_Default=label)
