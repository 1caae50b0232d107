/** Decodes photos and runs the model, off the page's thread. */

import { env, InferenceSession, Tensor } from "onnxruntime-web/wasm";
import { decode } from "../screening/decode";
import { CLEARING } from "../screening/findings";
import type { Order, Reply, Screened } from "../screening/messages";
import { causeOf, Problem } from "../screening/problem";
import type { ModelRecord, Release } from "../screening/release";
import { agrees, type Outputs, toScreening } from "../screening/result";

interface Loaded {
  session: InferenceSession;
  model: ModelRecord;
}

/** Set only once the self-test has passed. */
let trusted: Loaded | undefined;

const reply = (message: Reply) => self.postMessage(message);

self.onmessage = async ({ data: order }: MessageEvent<Order>) => {
  try {
    reply({
      done: "start" in order ? await start(order.start, order.base) : await screen(order.photo),
    });
  } catch (error) {
    reply({ problem: causeOf(error) });
  }
};

async function start(release: Release, base: string): Promise<null> {
  const { runtime_parts, model_parts, self_test, model } = release;
  const total = runtime_parts.length + model_parts.length + self_test.parts.length;
  let fetched = 0;
  const join = async (parts: string[]) => {
    const blobs = [];
    for (const part of parts) {
      blobs.push(await download(new URL(part, base)));
      reply({ progress: ++fetched / total });
    }
    return new Blob(blobs);
  };

  const runtime = await (await join(runtime_parts)).arrayBuffer();
  if (!WebAssembly.validate(runtime)) throw new Problem("unsupported");
  env.wasm.wasmBinary = runtime;
  env.wasm.numThreads = 1; // Threaded and WebGPU builds have failed on iPhones.
  const graph = await (await join(model_parts)).arrayBuffer();
  const picture = await join(self_test.parts);
  const session = await InferenceSession.create(graph, { executionProviders: ["wasm"] });
  env.wasm.wasmBinary = undefined;

  const { outputs } = await run({ session, model }, picture);
  if (!agrees(outputs, self_test.expected)) throw new Problem("self_test");
  trusted = { session, model };
  return null;
}

async function download(url: URL): Promise<Blob> {
  try {
    const response = await fetch(url);
    if (response.ok) return await response.blob();
  } catch {
    // No signal, which reads the same to the user as a missing file.
  }
  throw new Problem("download");
}

async function screen(photo: Blob): Promise<Screened> {
  if (!trusted) throw new Problem("self_test");
  const { outputs, jpeg, cutShort } = await run(trusted, photo);
  const screening = toScreening(outputs, trusted.model);
  // What is left of a photo can still show signs, but it cannot clear an animal.
  if (cutShort && CLEARING.includes(screening.finding)) throw new Problem("damaged");
  return { screening, jpeg };
}

async function run({ session, model }: Loaded, photo: Blob) {
  const size = model.input_size;
  const { pixels, shortSide, jpeg, cutShort } = await decode(photo, size);
  const inputs = {
    photo: new Tensor("uint8", pixels, [size, size, 3]),
    short_side: new Tensor("int32", [shortSide], []),
  };
  return { jpeg, cutShort, outputs: (await session.run(inputs)) as Outputs };
}
