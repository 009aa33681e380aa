"""The live panels in a real browser."""

import io
import json
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pandas as pd
import pytest
from playwright.sync_api import expect

import hetbias as hb
from hetbias.live import panels
from hetbias.papers import paper2

pytestmark = pytest.mark.usefixtures("live")
LOADING = 120_000  # milliseconds allowed for Python to start in the page
EXPLORE = "notebooks/explore.html"
PHONE = {"width": 390, "height": 700}


def numbers(page, panel):
    root = page.locator(f"#live-{panel}[data-numbers]:not(.outdated)")
    expect(root).to_have_attribute("aria-busy", "false", timeout=LOADING)
    return json.loads(root.get_attribute("data-numbers"))


def status(page, panel):
    return expect(page.locator(f"#live-{panel} .status"))


def test_the_first_chapters_curves_follow_the_keyboard_and_clear_their_errors(visit):
    page = visit("notebooks/shrinkage.html")
    page.get_by_label("Unobserved variance, slider").press("ArrowRight")
    assert numbers(page, "curves") == pytest.approx(hb.bias(0.27, 0.73, 1.05).to_dict(), abs=1e-12)
    expect(page.locator("#fig-curves img")).to_be_hidden()
    page.wait_for_url("**curves.variance=1.05**")
    page.fill("#curves-p0", "<b>27</b>")
    expect(page.locator("#curves-p0-error")).to_contain_text("Enter a risk")
    expect(page.locator("#live-curves")).to_contain_class("outdated")
    page.fill("#curves-p0", "0.1")
    expect(page.locator("#curves-p0-error")).to_be_empty()
    assert numbers(page, "curves")["p0"] == 0.1


def test_on_a_phone_a_slider_and_its_answer_are_in_view_and_every_pause_gets_a_redraw(visit):
    page = visit("notebooks/shrinkage.html?curves.variance=1", viewport=PHONE)
    numbers(page, "curves")
    top = page.locator("#curves-p0").bounding_box()
    for part in ".chart", "table":
        box = page.locator(f"#live-curves {part}").first.bounding_box()
        assert box["y"] + box["height"] - top["y"] < PHONE["height"] - 60
    # Each move comes before the answer to the last, as in a steady drag. All must be drawn.
    drawn = page.evaluate("""async () => {
      const slider = document.querySelector("#curves-variance + input");
      const input = () => new Event("input", {bubbles: true});
      const move = () => (slider.stepUp(), slider.dispatchEvent(input()));
      let [count, timer] = [0, setInterval(move)];
      await new Promise((stop) => addEventListener("tablesdrawn", () => ++count == 5 && stop()));
      clearInterval(timer);
      return Number(slider.value);
    }""")
    assert drawn < 8
    assert numbers(page, "curves")["variance"] == drawn


def test_a_link_opens_the_converter_and_a_scale_brings_its_own_amounts(visit, capsys):
    query = "sensitivity.odds_ratio=2.5&sensitivity.scale=icc&sensitivity.values=0.1+0.4"
    page = visit(f"{EXPLORE}?{query}")
    expected = hb.sensitivity(2.5, 0.1, icc=[0.1, 0.4], interval=(1.2, 2.7))
    pd.testing.assert_frame_equal(pd.DataFrame(numbers(page, "sensitivity")), expected, atol=1e-10)
    exec(page.text_content("#live-sensitivity .python"))
    assert capsys.readouterr().out == f"{expected}\n"
    page.select_option("#sensitivity-scale", "mor")
    expect(page.locator("#sensitivity-values")).to_have_value("1 1.5 2 4 7")
    page.fill("#sensitivity-values", "")
    expect(page.locator("#sensitivity-values")).to_have_attribute("placeholder", "1 1.5 2 4 7")
    assert numbers(page, "sensitivity")["mor"] == pytest.approx([1, 1.5, 2, 4, 7])


def test_the_address_and_the_rows_name_follow_the_form_and_back_restores_it(visit):
    page = visit(EXPLORE)
    row, beta = page.locator("#design-preset"), page.locator("#design-beta")
    row.select_option(label="Table 2: 1 and 0")
    expect(page.locator("#live-design")).to_contain_class("outdated")  # the starting figure
    link = page.url
    beta.fill("1.5")
    beta.press("Tab")
    expect(row.locator(":checked")).to_have_text("Your own design")
    page.wait_for_url("**design.beta=1.5**")
    page.go_back()
    expect(beta).to_have_value("2")
    expect(row.locator(":checked")).to_have_text("Table 2: 1 and 0")
    page.go_back()
    expect(page.locator("#design-repeats")).to_have_value("2")
    expect(page.locator("#live-design")).not_to_contain_class("outdated")
    page.go_forward()
    expect(page.locator("#design-repeats")).to_have_value("12")

    shared = visit(link[link.index(EXPLORE) :])
    expect(shared.locator("#design-preset :checked")).to_have_text("Table 2: 1 and 0")
    status(shared, "design").to_contain_text("Press Simulate")
    expect(shared.locator("#live-design")).to_have_attribute("aria-busy", "false")


def test_a_simulation_gives_the_packages_numbers_and_is_stale_if_edited_while_it_runs(visit):
    page = visit(EXPLORE)
    page.select_option("#design-preset", label="Table 2: 1 and 0")
    page.fill("#design-reps", "300")
    page.fill("#design-seed", "7")
    page.press("#design-seed", "Enter")
    found = numbers(page, "design")
    summary = hb.simulate(paper2.designs(2)[0], reps=300, seed=7).summary().query("term != 'alpha'")
    for row in summary.to_dict("records"):
        theirs = found[f"{row['model']} {row['term']}"]
        assert theirs == pytest.approx({name: row[name] for name in theirs}, abs=1e-6)

    page.fill("#design-clusters", "2000")
    page.fill("#design-reps", "20000")
    start, stop = (
        page.locator(f"#live-design button{kind}") for kind in ("[type=submit]", ".stop")
    )
    start.press("Enter")
    status(page, "design").to_contain_text("of 20,000", timeout=LOADING)
    expect(start).to_be_focused()
    page.fill("#design-beta", "abc")
    status(page, "design").to_contain_text("earlier settings")
    expect(page.locator("#live-design")).to_contain_class("outdated")
    expect(page.locator("#design-beta-error")).to_contain_text("Enter a number", timeout=LOADING)
    page.fill("#design-beta", "2")
    expect(page.locator("#live-design")).not_to_contain_class("outdated")
    stop.press("Enter")
    status(page, "design").to_contain_text("Stopped")
    expect(stop).to_be_focused()
    assert numbers(page, "design")["logistic beta"]["reps"] < 20_000
    page.reload()
    expect(page.locator("#design-reps")).to_have_value("20000")
    expect(page.locator("#live-design")).to_have_attribute("aria-busy", "false")


def test_an_error_is_brought_into_view(visit):
    page = visit(
        "notebooks/paper2-table1.html?paper2-table1.alpha=", viewport=PHONE | {"height": 300}
    )
    page.get_by_role("button", name="Simulate").click()
    expect(page.locator("#paper2-table1-alpha-error")).to_contain_text("Enter", timeout=LOADING)
    expect(page.locator("#paper2-table1-alpha-error")).to_be_in_viewport()


def test_every_panel_answers_as_python_does_and_its_table_downloads(visit):
    page = visit(EXPLORE, viewport=PHONE)
    for name in panels.NAMES:
        page.locator(f"#live-{name} [type=submit]").click()
        numbers(page, name)
        with page.expect_download() as download:
            page.locator(f"#live-{name} .results-area a.file-link").first.click()
        expected = json.loads(list(panels.replies(name, "{}"))[-1])["tables"][0]["csv"]
        pd.testing.assert_frame_equal(
            pd.read_csv(download.value.path()), pd.read_csv(io.StringIO(expected)), atol=1e-3
        )
    assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]


class Site(ThreadingHTTPServer):
    """Serves the book, with `replies` in place of some of the runtime's files. Lists those sent."""

    def __init__(self, folder):
        self.replies, self.sent = {}, []
        super().__init__(("127.0.0.1", 0), partial(Handler, directory=folder))
        self.address = f"http://127.0.0.1:{self.server_port}"


class Handler(SimpleHTTPRequestHandler):
    def do_GET(self):
        name = self.path.partition("/runtime/")[2]
        self.server.sent += [name] if name else []
        if name not in self.server.replies:
            return super().do_GET()
        code, length, content = self.server.replies[name]
        self.send_response(code)
        self.send_header("Content-Length", length)
        self.end_headers()
        return self.wfile.write(content)

    def log_message(self, *arguments):
        pass


@pytest.fixture
def served(site):
    with Site(site) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def page(browser):
    with browser.new_context() as context:
        yield context.new_page()


@pytest.mark.parametrize("fault", ["cut", "short", "refused"])
def test_a_broken_download_fails_every_waiting_panel_and_a_retry_works(site, served, page, fault):
    whole = (site / "_static/runtime/pyodide.asm.wasm").read_bytes()
    code, length = 503 if fault == "refused" else 200, len(whole) // (1 if fault == "cut" else 2)
    served.replies["pyodide.asm.wasm"] = code, length, whole[: len(whole) // 2]
    page.goto(f"{served.address}/{EXPLORE}?curves.p0=.2&sensitivity.risk0=.2")
    for name in "curves", "sensitivity":
        status(page, name).to_contain_text("wasm did not download", timeout=LOADING)
    served.replies.clear()
    page.get_by_role("button", name="Convert").click()
    assert numbers(page, "sensitivity")["risk0"][0] == pytest.approx(0.2)


def test_a_second_page_downloads_only_what_a_new_build_has_changed(site, served, page):
    def sent_for(path):
        served.sent.clear()
        page.goto(f"{served.address}/{path}?curves.p0=.2")
        assert numbers(page, "curves")["p0"] == 0.2
        return sorted(served.sent)

    manifest = json.loads((site / "_static/runtime/manifest.json").read_bytes())
    assert sent_for(EXPLORE) == sorted([*manifest, "manifest.json"])
    assert sent_for("notebooks/shrinkage.html") == ["manifest.json"]
    manifest["hetbias.zip"]["digest"] = "new"
    rebuilt = json.dumps(manifest).encode()
    served.replies["manifest.json"] = 200, len(rebuilt), rebuilt
    assert sent_for(EXPLORE) == ["hetbias.zip", "manifest.json"]
    kept = page.evaluate("caches.open('hetbias').then(store => store.keys()).then(k => k.length)")
    assert kept == len(manifest)


@pytest.mark.parametrize("is_phone", [False, True])
def test_python_loads_as_a_reader_nears_a_panel_but_on_a_phone_waits_for_a_touch(visit, is_phone):
    page = visit("notebooks/trial.html", has_touch=is_phone, is_mobile=is_phone)
    field = page.locator("#trial-size")
    expect(field).to_be_enabled()
    page.wait_for_timeout(500)
    assert page.workers == []
    field.scroll_into_view_if_needed()
    page.wait_for_timeout(500)
    assert len(page.workers) == (0 if is_phone else 1)
    field.focus()
    page.wait_for_timeout(500)
    assert len(page.workers) == 1
    expect(page.locator("#live-trial")).to_have_attribute("aria-busy", "false")
