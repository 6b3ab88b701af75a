"""The plain library code beside each job of waits.py. Each runs in a process of its own."""

from typing import NamedTuple


class Code(NamedTuple):
    """`setup` is what a notebook would have done already: the imports, or loading a model."""

    setup: str
    work: str


PANDAS = "import numpy as np, pandas as pd\n"
LIGHTGBM = f"""{PANDAS}
import lightgbm
from sklearn import metrics, model_selection

def read(file):
    frame = pd.read_csv(file)
    return frame.astype(dict.fromkeys(frame.select_dtypes("str"), "category"))

classifier = lightgbm.LGBMClassifier(verbose=-1, n_jobs=0)  # 0 heeds OMP_NUM_THREADS
"""
TABLE = "X = read('table.csv'); y = X.pop('bought')\n"
SPLIT = "X_fit, X_held, y_fit, y_held = model_selection.train_test_split(X, y, test_size=0.2)\n"
FOLDS = "model_selection.cross_val_predict(classifier, X_fit, y_fit, method='predict_proba')\n"
RUN = f"""{SPLIT}{FOLDS}
metrics.roc_auc_score(y_held, classifier.fit(X_fit, y_fit).predict_proba(X_held)[:, 1])
classifier.fit(X, y).booster_.save_model("out.txt")
"""
# Workbench's own trees, and the rows as it gives them to those trees.
KEEP_TREES = """
import numpy as np, pandas as pd, sys, workbench
pipeline = workbench.load(sys.argv[1]).estimator
(member,) = pipeline.pipeline_[-1].estimators_
member[-1].booster_.save_model(f"{sys.argv[1]}/trees.txt")
rows = pipeline.pipeline_[:-1].transform(pd.read_csv("newer.csv"))
np.save(f"{sys.argv[1]}/rows.npy", member[0].transform(rows))
"""
TREES = f"""{PANDAS}
import lightgbm
trees, rows = lightgbm.Booster(model_file="project/trees.txt"), np.load("project/rows.npy")
"""

PROFILE = Code(
    PANDAS, "frame = pd.read_csv('long.csv'); frame.describe(include='all'); frame.nunique()"
)
SHAPE = Code(
    PANDAS,
    """
groups = pd.read_csv("table.csv").query("n0 > 1").groupby(["shop", "region"])
groups.agg(x0=("x0", "mean"), bought=("bought", "sum")).to_csv("out.csv")
""",
)
RANK = Code(
    f"{LIGHTGBM}from sklearn.inspection import permutation_importance",
    f"""{TABLE}{SPLIT}
X.corrwith(y, numeric_only=True)
permutation_importance(classifier.fit(X_fit, y_fit), X_held, y_held, scoring="roc_auc")
""",
)
# No library has the checks. This is what a careful person looks at: repeated rows, correlations,
# each column's own score, the score of all, and whether early rows can be told from late ones.
CHECK = Code(
    f"{LIGHTGBM}from sklearn.tree import DecisionTreeClassifier",
    f"""{TABLE}
X.duplicated().sum(), X.isna().mean(), X.corr(numeric_only=True)
for name, values in X.items():
    alone = (values.cat.codes if values.dtype == "category" else values).to_frame()
    model_selection.cross_val_score(DecisionTreeClassifier(max_depth=4), alone, y, cv=3)
for outcome in (y, X.index < len(X) / 2):
    model_selection.cross_val_score(classifier, X, outcome, cv=3, scoring="roc_auc")
""",
)
COMPARE = Code(
    f"{PANDAS}from scipy import stats",
    """
frame = pd.read_csv("table.csv")
control, coupon = (rows for _, rows in frame.groupby("offer"))
stats.binomtest(len(coupon), len(frame))
for name in frame.select_dtypes("number"):
    stats.ttest_ind(coupon[name], control[name], equal_var=False).confidence_interval()
""",
)
RACE = Code(LIGHTGBM, TABLE + RUN)
IMPORTS = Code("", "import pandas, sklearn, lightgbm")
PREDICT = Code(
    TREES, "pd.read_csv('newer.csv').assign(proba=trees.predict(rows)).to_csv('out.csv')"
)
REASONS = Code(
    TREES,
    """
frame = pd.read_csv("some.csv")
contributions = trees.predict(rows[: len(frame)], pred_contrib=True)[:, :-1]
frame[["first", "second", "third"]] = np.argsort(-abs(contributions))[:, :3]
frame.to_csv("out.csv")
""",
)
FORECAST = Code(
    LIGHTGBM,
    """
frame = read("sales.csv")
day, units = frame.groupby("shop").cumcount(), frame.groupby("shop")["units"]
X = pd.DataFrame({f"lag{lag}": units.shift(lag) for lag in range(14, 29)})
X = X.assign(shop=frame["shop"], weekday=day % 7)
for end in day.max() - 14 * np.arange(5):  # four backtests, and the fit that is kept
    model = lightgbm.LGBMRegressor(verbose=-1, n_jobs=0)
    model.fit(X[day <= end], frame["units"][day <= end])
    pd.Series(model.predict(X[day.between(end - 13, end)])).to_csv("out.csv")
""",
)
LOG = Code(
    LIGHTGBM,
    f"""
log, window, tables = pd.read_csv("orders.csv", parse_dates=["day"]), pd.Timedelta(days=60), []
for cutoff in pd.date_range(log["day"].min() + window, log["day"].max() - window, freq="30D"):
    past = log[log["day"] < cutoff].assign(age=lambda rows: (cutoff - rows["day"]).dt.days)
    table = past.groupby("customer")[["age", "amount"]].agg(["min", "max", "mean", "sum", "size"])
    table.columns = table.columns.map("_".join)
    buyers = log["customer"][log["day"].between(cutoff, cutoff + window)]
    tables.append(table.assign(bought=table.index.isin(buyers)))
X = pd.concat(tables); y = X.pop("bought")
{RUN}""",
)
UPLIFT = Code(
    LIGHTGBM,
    f"""{TABLE}
offer = X.pop("offer")
for _, arm in X.groupby(offer):
    model_selection.cross_val_predict(classifier, arm, y[arm.index], method="predict_proba")
    classifier.fit(arm, y[arm.index]).predict_proba(X)
""",
)
CLUSTERING = Code(
    f"{PANDAS}from sklearn import cluster, metrics, preprocessing",
    """
frame = pd.get_dummies(pd.read_csv("table.csv"))
X = preprocessing.scale(frame.fillna(frame.median()))
for k in range(2, 13):
    labels = cluster.KMeans(k, random_state=0).fit_predict(X)
    metrics.silhouette_score(X, labels, sample_size=2000)
""",
)
AUDIT = Code(
    f"{PANDAS}from sklearn import calibration, metrics",
    """
frame = pd.read_csv("scored.csv")
y, score = frame["bought"].to_numpy(), frame["score"].to_numpy()
metrics.classification_report(y, score > 0.5), calibration.calibration_curve(y, score)
for _ in range(100):  # the bootstrap's interval
    drawn = np.random.randint(len(y), size=len(y))
    metrics.roc_auc_score(y[drawn], score[drawn])
losses = (frame["score"] - y) ** 2
for name, values in frame.items():
    slices = values if values.nunique() <= 200 else pd.qcut(values, 5, duplicates="drop")
    losses.groupby(slices).mean()
""",
)
DRIFT = Code(
    f"{TREES}from scipy import stats\nfrom sklearn import metrics",
    """
old, new = pd.read_csv("table.csv"), pd.read_csv("newer.csv")
for name in old.select_dtypes("number"):
    stats.ks_2samp(old[name], new[name], nan_policy="omit", method="asymp")
for name in old.select_dtypes("str"):
    counts = pd.concat([old[name].value_counts(), new[name].value_counts()], axis=1)
    stats.chi2_contingency(counts.fillna(0))
metrics.roc_auc_score(new["bought"], trees.predict(rows))
""",
)
# Writing the model, and trying what was written in a fresh interpreter.
EXPORT = Code(
    f"{TREES}import subprocess, sys",
    """
trees.save_model("out.txt")
trial = "lightgbm.Booster(model_file='out.txt').predict(numpy.load('project/rows.npy')[:1000])"
subprocess.run([sys.executable, "-c", f"import lightgbm, numpy; {trial}"], check=True)
""",
)
REPORT = Code(
    f"{LIGHTGBM}from sklearn import calibration, inspection",
    f"""{TABLE}{SPLIT}
score = classifier.fit(X_fit, y_fit).predict_proba(X_held)[:, 1]
metrics.roc_curve(y_held, score), calibration.calibration_curve(y_held, score)
found = inspection.permutation_importance(classifier, X_held, y_held, scoring="roc_auc")
X.describe(include="all").T.assign(importance=found.importances_mean).to_html("out.html")
""",
)
SERVER = f"""{TREES}
import socket, fastapi, uvicorn
app = fastapi.FastAPI()

@app.post("/predict")
def predict(body: dict):
    return {{"predictions": trees.predict(rows[: len(pd.DataFrame(body["rows"]))]).tolist()}}

listener = socket.create_server(("127.0.0.1", 0))
listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
print(f"http://127.0.0.1:{{listener.getsockname()[1]}} ", flush=True)
uvicorn.Server(uvicorn.Config(app, log_level="warning")).run([listener])
"""
