// Runs the package's own Python, off the page's thread. No statistics are written in JavaScript.

const runtime = (file) => new URL(`../runtime/${file}`, import.meta.url).href;

async function download(file) {
  const response = await fetch(runtime(file), { cache: "no-cache" });
  if (!response.ok) throw new Error(`${file}: ${response.status}`);
  return response;
}

async function start() {
  const [{ loadPyodide }, { default: createPyodideModule }, manifest, source] = await Promise.all([
    import(runtime("pyodide.js")),
    import(runtime("pyodide.asm.js")),
    download("manifest.json").then((response) => response.json()),
    download("hetbias.zip").then((response) => response.arrayBuffer()),
  ]);
  const pyodide = await loadPyodide({
    indexURL: runtime(""),
    createPyodideModule,
    packages: [runtime(manifest.numpy)],
  });
  pyodide.unpackArchive(source, "zip");
  return pyodide.pyimport("hetbias.live.panels");
}

const live = start();
const newest = new Map(); // each panel's latest request; an older one stops at its next step
const pause = () => new Promise((resume) => setTimeout(resume));

onmessage = async ({ data: { panel, request, values } }) => {
  newest.set(panel, request);
  if (!values) return;
  try {
    const answers = (await live).answers(panel, JSON.stringify(values));
    await pause();
    while (newest.get(panel) === request) {
      const { done, value } = answers.next();
      postMessage({ panel, request, done, answer: done ? null : JSON.parse(value) });
      if (done) break;
      await pause();
    }
    answers.destroy();
  } catch (error) {
    postMessage({ panel, request, failure: String(error.message).trim().split("\n").pop() });
  }
};
