// A panel remembers which values each thing belongs to. What it shows follows from comparing
// those with its form, so nothing can stand as current under settings that have changed.

import * as address from "./address.js";
import { drawChart, drawTable } from "./draw.js";
import { Form } from "./form.js";
import * as python from "./python.js";

// Python is a download of several megabytes, for which a phone's owner may have to pay.
const mayLoadUnasked = !navigator.connection?.saveData && !matchMedia("(pointer: coarse)").matches;

class Panel {
  shown; // the values behind the results on the screen
  running; // the values that are being worked on
  error; // the last bad values, with the field at fault and the message
  failure; // why Python could not answer
  progress; // of the results on the screen
  isStopped = false;
  isPrepared = false;

  constructor(root) {
    this.root = root;
    this.name = root.dataset.panel;
    this.isLong = "long" in root.dataset;
    this.form = new Form(root.querySelector("form"), this.name);
    if (root.querySelector(".static figure")) this.shown = this.form.initial;

    root.addEventListener("input", ({ target }) => {
      this.form.edited(target);
      address.editing(this.form);
      this.follow();
    });
    root.addEventListener("change", address.finished);
    root.addEventListener("submit", (event) => {
      event.preventDefault();
      address.editing(this.form);
      address.finished();
      this.run({ pressed: true });
    });
    root.querySelector(".stop")?.addEventListener("click", () => this.stop());
    addEventListener("popstate", () => {
      const before = this.form.values;
      this.form.restore();
      if (this.form.values !== before) this.follow();
    });
    root.addEventListener("focusin", () => this.prepare());
    const approach = ([{ isIntersecting }]) => isIntersecting && this.prepare();
    if (mayLoadUnasked) new IntersectionObserver(approach, { rootMargin: "200%" }).observe(root);
    this.isLinked = this.form.restore();
    if (this.isLinked && !this.isLong) this.follow();
    this.render();
  }

  // Load Python and this panel's code while the reader is still reading. A failure can wait.
  prepare() {
    if (!this.isPrepared) python.prepare(this.name, this.form.initial);
    this.isPrepared = true;
  }

  // A quick panel answers every change, one at a time. A long one only checks it.
  follow() {
    const values = this.form.values;
    if (this.isLong) python.ask(this.name, values, false, (message) => this.receive(values, message));
    else if (!this.running) this.run();
    this.render();
  }

  run({ pressed = false } = {}) {
    const values = this.form.values;
    [this.running, this.failure, this.isStopped] = [values, undefined, false];
    python.ask(this.name, values, true, (message) => {
      if (message.done || message.failure) this.running = undefined;
      this.receive(values, message);
      if (message.reply?.error && pressed) this.pointOutError();
      if (message.done && !this.isLong && values !== this.form.values) this.run();
    });
    this.render();
  }

  stop() {
    if (!this.running) return;
    python.cancel(this.name);
    [this.running, this.isStopped] = [undefined, true];
    this.render();
  }

  receive(values, { reply, failure }) {
    if (reply?.error) this.error = { values, field: reply.field, message: reply.error };
    else if (reply) this.draw(values, reply);
    this.failure = failure;
    this.render();
  }

  pointOutError() {
    const place = this.root.querySelector(".problem:not(:empty)") ?? this.root.querySelector(".status");
    place.scrollIntoView({ block: "center" });
  }

  draw(values, { headline, tables, charts, numbers, python: code, progress }) {
    [this.shown, this.progress] = [values, progress];
    const area = this.root.querySelector(".results-area");
    area.replaceChildren();
    if (headline) area.append(Object.assign(document.createElement("p"), { className: "answer", textContent: headline }));
    for (const chart of charts) drawChart(area, chart);
    tables.forEach((table, i) => drawTable(area, table, `${this.name}${i ? `-${i + 1}` : ""}.csv`));
    area.dispatchEvent(new Event("tablesdrawn", { bubbles: true }));
    this.root.querySelector(".python").textContent = code;
    this.root.dataset.numbers = JSON.stringify(numbers);
  }

  render() {
    const values = this.form.values;
    const error = this.error?.values === values ? this.error : undefined;
    const isStale = this.shown !== undefined && this.shown !== values;
    const isRunning = Boolean(this.running);
    this.form.showError(error);
    this.root.classList.toggle("outdated", isStale);
    this.root.setAttribute("aria-busy", isRunning);
    const status = this.root.querySelector(".status");
    const words = this.status(error, isStale, isRunning);
    if (status.textContent !== words) status.textContent = words;
    if (!this.isLong) return;
    // A button that is really disabled would lose the keyboard's focus.
    this.root.querySelector(".stop").setAttribute("aria-disabled", !isRunning);
    const bar = this.root.querySelector("progress");
    bar.hidden = !isRunning;
    [bar.value, bar.max] = [0, 1];
    if (this.progress && this.shown === this.running) bar.value = this.progress[0] / this.progress[1];
  }

  status(error, isStale, isRunning) {
    const press = `Press ${this.root.querySelector("[type=submit]").textContent}`;
    if (this.failure) return `This panel could not run: ${this.failure}. ${press} to try again.`;
    if (error && !error.field) return error.message;
    if (isRunning && !python.isLoaded) return "Loading Python into your browser. This takes a few seconds.";
    if (isRunning && this.isLong && this.running !== this.form.values) {
      return `The run under way is for earlier settings. ${press} to start again with these.`;
    }
    if (isRunning && this.shown !== this.running) return this.isLong ? "Working." : "";
    if (isStale && error) return "These results are for earlier settings.";
    if (isStale && this.isLong) return `These results are for earlier settings. ${press} to update them.`;
    if (this.progress) {
      const [done, all, what] = this.progress.map((part) => part.toLocaleString("en"));
      return `${this.isStopped ? "Stopped. " : ""}${done} of ${all} ${what}.`;
    }
    if (this.isStopped) return "Stopped.";
    return this.isLinked && this.isLong && !error ? `${press} to run these settings.` : "";
  }
}

for (const root of document.querySelectorAll(".live[data-runnable]")) new Panel(root);
