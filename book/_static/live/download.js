// The runtime's files. The browser keeps them, so that a reader downloads each version only once.

const PATIENCE = 30_000; // milliseconds without a byte, after which a download has failed
export const addressOf = (file) => new URL(`../runtime/${file}`, import.meta.url).href;

const TYPES = { wasm: "application/wasm", mjs: "text/javascript" };

async function download(file) {
  const stalled = new AbortController();
  let timer;
  const stillAlive = () => {
    clearTimeout(timer);
    timer = setTimeout(() => stalled.abort(), PATIENCE);
  };
  try {
    stillAlive();
    const response = await fetch(addressOf(file), { cache: "no-cache", signal: stalled.signal });
    if (!response.ok) throw new Error();
    const [reader, chunks] = [response.body.getReader(), []];
    for (let part; !(part = await reader.read()).done; stillAlive()) chunks.push(part.value);
    return new Blob(chunks, { type: TYPES[file.split(".").pop()] });
  } catch {
    throw new Error(`${file} did not download`);
  } finally {
    clearTimeout(timer);
  }
}

// The ordinary cache is not enough: it drops large files, and asks again after every new build.
// There is no `store` on a site without HTTPS, or in some private windows, and one can be full.
async function obtain(file, { size, digest }, store) {
  const key = `${addressOf(file)}?${digest}`;
  const kept = await store?.match(key);
  if (kept) return kept.blob();
  const blob = await download(file);
  if (blob.size !== size) throw new Error(`${file} did not download in full`);
  await store?.delete(key, { ignoreSearch: true });
  await store?.put(key, new Response(blob)).catch(() => {});
  return blob;
}

// Every file, whole, by its address.
export async function runtimeFiles() {
  const manifest = JSON.parse(await (await download("manifest.json")).text());
  const store = await self.caches?.open("hetbias").catch(() => undefined);
  const entry = async ([file, about]) => [addressOf(file), await obtain(file, about, store)];
  return new Map(await Promise.all(Object.entries(manifest).map(entry)));
}
