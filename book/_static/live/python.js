// One worker runs Python for every panel of a page. It starts with the first request.

const asked = new Map(); // the latest request on each channel, and where to send its replies
let worker;
let count = 0;
export let isLoaded = false;

// Python is lost, so every request fails, and the next one starts afresh.
function giveUp(failure) {
  worker.terminate();
  [worker, isLoaded] = [undefined, false];
  const listeners = [...asked.values()];
  asked.clear();
  for (const { listen } of listeners) listen({ failure });
}

function receive({ data }) {
  if (data.fatal) return giveUp(data.fatal);
  isLoaded = true;
  const { request, listen } = asked.get(data.channel) ?? {};
  if (request !== data.request) return;
  if (data.done || data.failure) asked.delete(data.channel);
  listen(data);
}

// A panel's runs and its checks are separate, so that a check does not stop a run.
const channelOf = (panel, run) => `${panel} ${run}`;

// `listen` gets each {reply}, and then {done} or a {failure}. This replaces the channel's last request.
export function ask(panel, values, run, listen, channel = channelOf(panel, run)) {
  if (!worker) {
    worker = new Worker(new URL("worker.js", import.meta.url), { type: "module" });
    worker.onmessage = receive;
    worker.onerror = () => giveUp("Python did not load");
  }
  asked.set(channel, { request: ++count, listen });
  worker.postMessage({ channel, panel, request: count, values, run });
}

export const prepare = (panel, values) => ask(panel, values, false, () => {}, `${panel} prepare`);

export function cancel(panel) {
  const channel = channelOf(panel, true);
  asked.delete(channel);
  worker?.postMessage({ channel, request: ++count });
}
