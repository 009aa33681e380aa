// Runs the package's own Python, off the page's thread. No statistics are written in JavaScript.

import { addressOf, runtimeFiles } from "./download.js";

// Pyodide waits for ever if one of its own downloads fails, so it gets files that are known whole.
async function start() {
  const files = await runtimeFiles();
  self.fetch = async (url) => new Response(files.get(String(url)));
  const script = (file) => import(URL.createObjectURL(files.get(addressOf(file))));
  const [{ loadPyodide }, { default: createPyodideModule }] = await Promise.all([
    script("pyodide.mjs"),
    script("pyodide.asm.mjs"),
  ]);
  const pyodide = await loadPyodide({ indexURL: addressOf(""), createPyodideModule });
  for (const archive of ["numpy.zip", "hetbias.zip"]) {
    pyodide.unpackArchive(await files.get(addressOf(archive)).arrayBuffer(), "zip");
  }
  return pyodide.pyimport("hetbias.live.panels");
}

const lastLine = (error) => String(error.message).trim().split("\n").pop();
const panels = start();
panels.catch((error) => postMessage({ fatal: lastLine(error) }));

const newest = new Map(); // each channel's latest request; an older one stops at its next step
const letOthersIn = () => new Promise((resume) => setTimeout(resume));

onmessage = async ({ data: { channel, panel, request, values, run } }) => {
  newest.set(channel, request);
  const python = await panels.catch(() => undefined);
  if (!values || !python) return;
  if (!run) await letOthersIn(); // a reader who is waiting for an answer goes first
  try {
    const replies = python.replies(panel, values, run);
    while (newest.get(channel) === request) {
      const { done, value } = replies.next();
      postMessage({ channel, request, done, reply: done ? null : JSON.parse(value) });
      if (done) break;
      await letOthersIn();
    }
    replies.destroy();
  } catch (error) {
    postMessage({ channel, request, failure: lastLine(error) });
  }
};
