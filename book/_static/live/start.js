// Browsers run neither modules nor workers from a file, so say so rather than fail in silence.

document.addEventListener("DOMContentLoaded", () => {
  const runnable = document.querySelectorAll(".live[data-runnable] .status");
  if (location.protocol !== "file:") return import("./panels.js");
  for (const status of runnable) status.textContent = "To use this panel, run: hetbias serve";
});
