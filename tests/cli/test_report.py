"""The report, opened as a local file in Chromium. That needs Playwright, the browser and a Chinese font."""

import shutil
from pathlib import Path

import pytest

CHINESE = "贷款金额"
NAMES = {
    "amount": CHINESE,
    "distance": "</svg><script>document.title=1</script>",
    "card": r"$\frac{a$ & $b_c$",
    "shop": "<img src=x onerror=alert(1)>",
    "time": "$t^$",
    "fraud": "</title><b>fraud</b>",
}
RUN_PLOTS = [
    *("learning_curves", "score_over_time", "roc", "precision_recall", "confusion_matrix", "class_counts"),
    *("importance", "shap_summary", "calibration"),
]

# The texts that are cut off by the edge of their figure.
CLIPPED = """() => [...document.querySelectorAll('svg text')].filter(text => {
  const box = text.getBoundingClientRect(), frame = text.ownerSVGElement.getBoundingClientRect();
  return box.left < frame.left - 1 || box.right > frame.right + 1
    || box.top < frame.top - 1 || box.bottom > frame.bottom + 1;
}).map(text => text.textContent)"""


@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api")
    path = shutil.which("chromium")
    if path is None:
        pytest.skip("chromium is not installed")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=path, args=["--host-resolver-rules=MAP * ~NOTFOUND"])


def opened(browser, path):
    """The page, once it has loaded with no other request and no complaint."""
    page = browser.new_page(offline=True)
    requests, complaints = [], []
    page.on("request", lambda request: requests.append(request.url))
    for event in ("console", "pageerror", "dialog"):
        page.on(event, lambda what: complaints.append(what))  # noqa: PLW0108
    url = Path(path).resolve().as_uri()
    page.goto(url)
    assert [each for each in requests if not each.startswith("data:")] == [url]
    assert not complaints
    return page


def drawn_plots(page):
    figures = page.locator("figure").all()
    for figure in figures:
        box = figure.locator("svg").bounding_box()
        assert min(box["width"], box["height"]) > 200
    assert page.evaluate(CLIPPED) == []
    return [figure.get_attribute("id") for figure in figures]


def fonts_of(page, text):
    session = page.context.new_cdp_session(page)
    page.locator("#importance text", has_text=text).evaluate("element => element.id = 'asked'")
    root = session.send("DOM.getDocument")["root"]["nodeId"]
    session.send("CSS.enable")
    node = session.send("DOM.querySelector", {"nodeId": root, "selector": "#asked"})
    return [font["familyName"] for font in session.send("CSS.getPlatformFontsForNode", node)["fonts"]]


def test_every_plot_shows_and_names_stay_text(foldboost, payments, browser):
    payments.assign(fraud=payments.fraud.map({0: "_正常", 1: "$违约$"})).rename(columns=NAMES).to_csv(
        "t.csv", index=False
    )
    roles = ("--target", NAMES["fraud"], "--positive", "$违约$", "--id", "id", "--time", NAMES["time"])
    foldboost("cv", "t.csv", *roles, "-p", "num_iterations=20", "--out", "run")
    assert foldboost("report", "run", "--threshold", 0.25).stdout == "run/report.html\n"

    page = opened(browser, "run/report.html")
    assert drawn_plots(page) == RUN_PLOTS
    assert page.title() == f"foldboost run: {NAMES['fraud']}"
    assert page.locator("script, img, b, a, link").count() == 0
    texts = set(page.locator("svg text").all_text_contents())
    assert texts >= {*NAMES.values(), "_正常", "$违约$"}
    assert any(text.startswith("Confusion matrix at 0.25") for text in texts)
    assert not any("DejaVu" in font for font in fonts_of(page, CHINESE)), "Chinese is drawn as empty boxes"
    page.set_viewport_size({"width": 400, "height": 800})
    assert page.evaluate("document.documentElement.scrollWidth") == 400


def test_the_report_of_a_multiclass_sweep(foldboost, payments, browser):
    pytest.importorskip("optuna")
    payments.to_csv("t.csv", index=False)
    space = ("-s", "num_leaves=int(2,9)", "-s", "learning_rate=float(0.01,0.3)", "-p", "num_iterations=5")
    foldboost(
        "sweep", "t.csv", "--target", "shop", "--time", "time", "--folds", 2, *space, "--trials", 6, "--out", "sweep"
    )
    foldboost("report", "sweep", "--out", "page.html")
    page = opened(browser, "page.html")
    assert drawn_plots(page) == ["sweep_history", "parameter_importance", *RUN_PLOTS]
    assert set(page.locator("#parameter_importance text").all_text_contents()) >= {"num_leaves", "learning_rate"}


def test_a_folder_with_no_run_is_refused(foldboost):
    assert "is not a run directory" in foldboost("report", ".", status=2).stderr
    assert not Path("report.html").exists()
