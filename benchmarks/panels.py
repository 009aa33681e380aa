"""The seconds that a reader waits for the panels of a built book, as JSON."""

import json
import sys
import threading
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from playwright.sync_api import Browser, Page, sync_playwright
from waits import TRIALS

from hetbias.publishing.pdf import find_browser
from hetbias.publishing.serving import server

SLIDER = "#curves-variance + input"
READING = 10  # seconds with the panel in view, before the reader touches it
SIMULATIONS = {
    "200 replicates of Table 1": {"reps": 200, "seed": 2},
    "10,000 replicates of Table 1": {"reps": 10_000},
    "200 replicates of 100,000 rows": {"reps": 200, "clusters": 500, "individuals": 100},
}
DRAG = """async () => {
  const panel = document.querySelector("#live-curves");
  const slider = panel.querySelector("#curves-variance + input");
  let [moves, redraws] = [0, 0];
  new MutationObserver(() => redraws++).observe(panel, { attributeFilter: ["data-numbers"] });
  const timer = setInterval(() => {
    slider.value = 0.5 + (moves++ % 60) / 20;
    slider.dispatchEvent(new Event("input", { bubbles: true }));
  }, 1000 / 60);
  await new Promise((done) => setTimeout(done, 2000));
  clearInterval(timer);
  return 2 / Math.max(redraws, 1);
}"""


def wait(page: Page, panel: str, ask: Callable[[], object]) -> list[float]:
    """The seconds to the first answer, and to the last."""
    page.evaluate(f"delete document.querySelector('#live-{panel}').dataset.numbers")
    start, seconds = time.perf_counter(), []
    ask()
    for state in "[data-numbers]", "[aria-busy=false]":
        page.wait_for_function(f"document.querySelector('#live-{panel}{state}')", timeout=300_000)
        seconds.append(time.perf_counter() - start)
    return seconds


def nudge(page: Page) -> float:
    slider = page.wait_for_selector(f"{SLIDER}:enabled")
    return wait(page, "curves", lambda: slider.press("ArrowRight"))[0]


def submit(page: Page, panel: str, values: dict[str, float]) -> list[float]:
    for name, value in values.items():
        page.fill(f"#{panel}-{name}", str(value))
    return wait(page, panel, lambda: page.click(f"#live-{panel} [type=submit]"))


def steps(browser: Browser, address: str) -> Iterator[tuple[str, float]]:
    """Each `new_page` has a cache of its own, and starts empty."""
    page = browser.new_page()
    page.goto(address)
    yield "A panel's first answer, asked for at once", nudge(page)
    page.close()

    page = browser.new_page()
    page.goto(address)
    page.locator(SLIDER).scroll_into_view_if_needed()
    page.wait_for_timeout(1000 * READING)
    yield "The same, after reading", nudge(page)
    yield "One redraw of a dragged slider", page.evaluate(DRAG)

    page.goto(f"{address}?again")
    yield "The first answer on a second page, at once", nudge(page)
    submit(page, "design", {"reps": 200})
    for step, values in SIMULATIONS.items():
        yield step, submit(page, "design", values)[-1]
    if page.locator("#live-trial").count():  # 0.2.0 had no planner
        for name in "20 clusters", "280 clusters":
            found, drawn = submit(page, "trial", TRIALS[name])
            yield f"Planning a trial of {name}", found
            yield f"The whole curve around {name}", drawn


if __name__ == "__main__":
    with server(Path(sys.argv[1]), port=0) as site, sync_playwright() as playwright:
        threading.Thread(target=site.serve_forever, daemon=True).start()
        browser = playwright.chromium.launch(executable_path=find_browser())
        address = f"http://127.0.0.1:{site.server_port}/notebooks/explore.html"
        print(json.dumps({"seconds": dict(steps(browser, address))}))
