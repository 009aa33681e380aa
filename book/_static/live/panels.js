// Connects each live panel's form to the worker and to the page's URL.

import { drawChart, drawTable } from "./draw.js";

const panels = new Map();
let worker;
let loaded = false;

// One worker serves every panel, and nothing is downloaded until a panel is used.
function send(message) {
  if (!worker) {
    worker = new Worker(new URL("worker.js", import.meta.url), { type: "module" });
    worker.onmessage = ({ data }) => panels.get(data.panel).receive(data);
    worker.onerror = () => panels.forEach((panel) => panel.busy && panel.fail("Python did not load"));
  }
  worker.postMessage(message);
}

class Panel {
  request = 0;
  busy = false;

  constructor(root) {
    this.root = root;
    this.name = root.dataset.panel;
    this.form = root.querySelector("form");
    this.fields = [...this.form.querySelectorAll("[name]")];
    this.stopButton = root.querySelector(".stop");
    this.progress = root.querySelector("progress");
    this.form.querySelector("fieldset").disabled = false;
    this.form.addEventListener("submit", (event) => {
      event.preventDefault();
      this.run();
    });
    this.form.addEventListener("input", ({ target }) => this.changed(target));
    this.stopButton?.addEventListener("click", () => this.stop());

    const query = new URLSearchParams(location.search);
    const linked = this.fields.filter((field) => query.has(this.key(field)));
    for (const field of linked) this.set(field, query.get(this.key(field)));
    if (linked.length) this.run();
  }

  key(field) {
    return `${this.name}.${field.name}`;
  }

  set(field, value) {
    field.value = value;
    if (field.nextElementSibling?.type === "range") field.nextElementSibling.value = value;
  }

  changed(control) {
    if (control.type === "range") control.previousElementSibling.value = control.value;
    else if (control.name) this.set(control, control.value);
    else {
      const preset = JSON.parse(control.value);
      for (const field of this.fields) if (field.name in preset) field.value = preset[field.name];
    }
    // A simulation waits for its button; the quick panels follow every change.
    if (!this.stopButton) this.run();
    else if (!this.busy && this.root.dataset.numbers) this.settle("Simulate to update the results.", true);
  }

  run() {
    const url = new URL(location);
    for (const field of this.fields) url.searchParams.set(this.key(field), field.value);
    url.hash = this.root.id;
    // Safari throws if the address changes at the pace of a slider.
    clearTimeout(this.timer);
    this.timer = setTimeout(() => this.remember(url), 150);
    const values = Object.fromEntries(this.fields.map((field) => [field.name, field.value]));
    this.setBusy(true);
    this.say(loaded ? "" : "Loading Python into your browser. This happens once.");
    send({ panel: this.name, request: ++this.request, values });
  }

  remember(url) {
    for (const [key, value] of new URLSearchParams(location.search)) {
      if (!key.startsWith(`${this.name}.`)) url.searchParams.set(key, value);
    }
    history.replaceState(null, "", url);
  }

  stop() {
    send({ panel: this.name, request: ++this.request });
    this.settle(`Stopped. ${this.done ?? ""}`, !this.done);
  }

  receive({ request, answer, done, failure }) {
    loaded ||= !failure;
    if (request !== this.request) return;
    if (failure) this.fail(failure);
    else if (done) this.setBusy(false);
    else this.show(answer);
  }

  show({ error, field: wrong, table, charts = [], numbers, python, progress }) {
    for (const field of this.fields) {
      field.setAttribute("aria-invalid", field.name === wrong);
      document.getElementById(`${field.id}-error`).textContent = field.name === wrong ? error : "";
    }
    this.root.classList.toggle("outdated", Boolean(error));
    if (error) return this.say(wrong ? "" : error);
    const area = this.root.querySelector(".results-area");
    area.replaceChildren();
    for (const chart of charts) drawChart(area, chart);
    drawTable(area, table);
    this.root.querySelector(".static").hidden = true;
    this.root.querySelector(".python").textContent = python;
    this.root.dataset.numbers = JSON.stringify(numbers);
    if (progress) {
      [this.progress.max, this.progress.value] = [progress[1], progress[0]];
      this.done = `${progress.map((count) => count.toLocaleString("en")).join(" of ")} replicates.`;
    }
    this.say(this.done ?? "");
  }

  fail(reason) {
    if (!loaded) {
      worker?.terminate();
      worker = undefined; // the next try starts afresh
    }
    this.settle(`This panel could not run: ${reason}. Try again, or use the Python below.`, true);
  }

  settle(message, outdated) {
    this.setBusy(false);
    this.root.classList.toggle("outdated", outdated);
    this.say(message);
  }

  setBusy(busy) {
    this.busy = busy;
    this.root.setAttribute("aria-busy", busy);
    if (!this.stopButton) return;
    if (busy) [this.done, this.progress.value] = [undefined, 0];
    this.stopButton.disabled = this.progress.hidden = !busy;
  }

  say(message) {
    this.form.querySelector(".status").textContent = message;
  }
}

for (const root of document.querySelectorAll(".live[data-runnable]")) {
  panels.set(root.dataset.panel, new Panel(root));
}
