"""The matrix page, in a real browser."""

import shutil

import pytest
from support import OLD, ROOT, real, result

from tfrepro.corpus import list_cases
from tfrepro.corpus.gpu_status import GpuStatus, gpu_status_of
from tfrepro.corpus.measured import stored_results
from tfrepro.corpus.search import search
from tfrepro.diagnose import diagnose
from tfrepro.render.export import export
from tfrepro.results.op_grid import shipped_grids

BROWSER = next(filter(None, map(shutil.which, ["chromium", "google-chrome"])), None)
OFFLINE = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
FITS = "document.documentElement.scrollWidth <= innerWidth"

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

    def show(results, grids=()):
        export(results, path, grids=grids)
        page.goto(path.as_uri())
        return page

    yield show
    page.close()
    assert trouble == []


def test_the_grid_of_ops_can_be_filtered_and_opened(show):
    grids = shipped_grids()
    hostile = grids[-1].wrong[0].changed(op="<b>op", summary="<img src=x>")
    grids[-1].cells.append(hostile)
    page = show([result("tf119990")], grids)
    assert not page.locator("#grid").is_visible()

    page.get_by_role("link", name="Every op").click()
    page.get_by_label(f"<b>op in {hostile.dtype}").click()
    assert "<img src=x>" in page.locator("#cell-body").inner_text()
    page.keyboard.press("Escape")
    assert page.locator("#grid tbody tr").count() == len({cell.op for cell in grids[-1].wrong})

    page.locator("#grid-release").select_option(label="2.21.0")
    page.locator("#grid-search").fill("reduce_max")
    cell = page.get_by_label("reduce_max in float32:", exact=False).filter(has_text="X").first
    cell.click()
    assert "--tf 2.21.0 --ops " in page.locator("#cell .rerun").inner_text()
    page.keyboard.press("Escape")
    page.set_viewport_size({"width": 375, "height": 700})
    assert page.evaluate(FITS)


def test_the_shipped_matrix_can_be_searched_filtered_and_opened(show):
    page = show(stored_results())
    rows = page.locator("tr.case")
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


def test_it_leads_with_the_founding_reports_and_then_what_is_still_broken(show):
    page = show(stored_results())
    ids = page.locator("tr.case b").all_inner_texts()
    assert ids[:3] == ["sbnet7", "tf7755", "tf8569"]
    assert ids.index("tf61885") < ids.index("fuzz1") < ids.index("tf3862")
    assert page.locator(".group").nth(1).inner_text().startswith("Broken in 2.")


def test_cases_for_a_gpu_say_so_and_are_never_clean_by_their_controls(show):
    page = show(stored_results())
    ids = [case.id for case in list_cases() if gpu_status_of(case) == GpuStatus.NOT_RUN]
    rows = page.locator("tr.case", has_text="not yet run on a GPU")
    assert sorted(rows.locator("b").all_inner_texts()) == sorted(ids)
    assert rows.locator("td.clean").count() == 0
    assert f"({len(ids)} not yet run on a GPU)" in page.locator("#count").inner_text()
    page.get_by_label("Search").fill(ids[0])
    for opener in (rows.get_by_role("button"), rows.get_by_role("link")):
        opener.first.click()
        assert "not yet run on a GPU" in page.get_by_role("dialog").inner_text()
        page.keyboard.press("Escape")


def test_it_ranks_as_the_command_does(show):
    page = show(stored_results())
    log = 'Traceback:\n  File "a.py"\n    tf.linalg.det(x)\nInvalidArgumentError: something new'
    texts = [
        "memory leak",
        "XLA resize",
        "my training gets slower",
        "tf.gather",
        "constructor",
        log,
    ]
    texts += [each.symptom for each in stored_results() if each.symptom][::40]
    for text in texts:
        assert page.evaluate("text => rank(text)", text)[:10] == [each.id for each in search(text)]
    page.get_by_label("Search").fill(log)
    assert page.locator("tr.case b").all_inner_texts() == ["tf122823"]
    page.get_by_label("Search").fill("chocolate cake")
    assert page.locator("tr.case").count() == 0


@pytest.mark.parametrize("width", [360, 1400])
def test_titles_are_whole_and_a_case_opens_at_any_width(show, width):
    page = show(stored_results())
    page.set_viewport_size({"width": width, "height": 740})
    assert page.evaluate(FITS)
    assert page.evaluate(
        "[...document.querySelectorAll('tbody th')].every(th => th.scrollWidth <= th.clientWidth)"
    )
    page.get_by_role("link", name="tf122823").click()
    dialog = page.get_by_role("dialog")
    parts = ["def check_gradient", "0.12.1..2.21.0", "Fixed in 2.22.0", "write the determinant out"]
    assert [each for each in parts if each not in dialog.inner_text()] == []
    assert dialog.evaluate("each => each.scrollWidth <= each.clientWidth")
    assert dialog.bounding_box()["width"] <= width
    page.reload()  # the address names the case
    assert "def check_gradient" in dialog.inner_text()


@real
def test_a_diagnosis_has_curves_and_its_findings_on_the_source(browser, tmp_path):
    script, path = tmp_path / "<b>loop.py", tmp_path / "run.html"
    code = (ROOT / "tests/diagnose/ailing/op_in_a_session_loop.py").read_text()
    script.write_text(f"{code}# </script><img src=x>\n")
    diagnose(script, OLD, output=path)
    page = browser.new_page(viewport={"width": 360, "height": 740})
    page.goto(path.as_uri())
    assert "tf.argmax" in page.locator(".marked").inner_text()
    assert "It adds 2 ops a step" in page.locator(".marked + .finding").inner_text()
    titles = page.locator("figure:has(svg) figcaption").all_inner_texts()
    assert titles[0].startswith("Step time at <b>loop.py")
    assert {"Resident memory", "Ops added to graphs"} <= set(titles)
    assert page.locator("img").count() == 0
    assert page.evaluate(FITS)


def test_a_gpu_stack_that_ran_few_cases_still_shows(show):
    results = [result(f"tf{number}", "2.22.0") for number in range(5)]
    results += [result("tf1", "2.4.0", setup={"device": "gpu"}), result("tf1", "2.4.1")]
    assert show(results).locator("thead span").all_inner_texts() == ["2.4.0 (GPU)", "2.22.0"]


def test_what_a_script_printed_stays_text(show):
    text = "</script><img src=x onerror=\"document.title='taken'\"> $data <!--"
    figures = [{"text": text, "series": [[1, float("nan")], [2, 3]], "quantity": text}]
    page = show([result(text, verdict="reproduced", symptom=text, detail=text, figures=figures)])
    page.locator("tbody button").click()
    assert page.get_by_role("dialog").inner_text().count(text) >= 3
    assert page.locator("img").count() == 0
    assert page.title() != "taken"
