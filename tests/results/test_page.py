"""The matrix page, in a real browser."""

import shutil

import pytest
from support import result

from tfrepro.corpus import list_cases
from tfrepro.corpus.measured import stored_results
from tfrepro.render.export import export

BROWSER = next(filter(None, map(shutil.which, ["chromium", "google-chrome"])), None)
OFFLINE = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]

pytestmark = pytest.mark.skipif(BROWSER is None, reason="needs chromium or google-chrome on PATH")


@pytest.fixture(scope="module")
def browser():
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=BROWSER, args=OFFLINE)


@pytest.fixture
def show(browser, tmp_path):
    page, path, trouble = browser.new_page(), tmp_path / "matrix.html", []
    page.on("pageerror", lambda error: trouble.append(error))
    page.on("request", lambda request: request.url == path.as_uri() or trouble.append(request.url))

    def show(results):
        export(results, path)
        page.goto(path.as_uri())
        return page

    yield show
    page.close()
    assert trouble == []


def test_the_shipped_matrix_can_be_searched_filtered_and_opened(show):
    page = show(stored_results())
    rows = page.locator("tbody tr")
    assert rows.count() == len(list_cases())

    page.get_by_label("Reproduced on", exact=False).first.select_option("1.0.1")
    assert {"sbnet7", "tf8569"} <= set(rows.locator("th b").all_inner_texts())
    assert rows.count() < 30
    page.get_by_label("Search").fill("TFPROF equal")
    assert rows.locator("th b").all_inner_texts() == ["tf8569"]
    signs = [page.get_by_label(f"tf8569 on {r}:").inner_text() for r in ("1.0.1", "2.22.0")]
    assert signs == ["X", "o"]  # no colour is needed

    page.get_by_label("Search").fill("_EluGrad")
    page.get_by_label("tf124830 on 2.22.0: clean").click()
    assert page.locator(".cause").inner_text().startswith("Fixed in 2.22.0 by a change of _EluGrad")
    page.keyboard.press("Escape")

    page.get_by_label("Search").fill("sbnet7")
    page.get_by_label("sbnet7 on 1.0.1: reproduced").click()
    dialog = page.get_by_role("dialog")
    assert "Growth: graph_nodes" in dialog.inner_text()
    assert dialog.locator(".rerun").first.inner_text().endswith("--tf 1.0.1")
    assert dialog.locator("svg").count() >= 4


def test_a_gpu_stack_that_ran_few_cases_still_shows(show):
    results = [result(f"tf{number}", "2.22.0") for number in range(5)]
    results += [result("tf1", "2.4.0", setup={"device": "gpu"}), result("tf1", "2.4.1")]
    assert show(results).locator("thead span").all_inner_texts() == ["2.22.0", "2.4.0 (GPU)"]


def test_what_a_script_printed_stays_text(show):
    text = "</script><img src=x onerror=\"document.title='taken'\"> $data <!--"
    figures = [{"text": text, "series": [[1, float("nan")], [2, 3]], "quantity": text}]
    page = show([result(text, verdict="reproduced", symptom=text, detail=text, figures=figures)])
    page.locator("tbody button").click()
    assert page.get_by_role("dialog").inner_text().count(text) >= 3
    assert page.locator("img").count() == 0
    assert page.title() != "taken"
