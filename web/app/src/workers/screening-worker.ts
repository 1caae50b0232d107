/** Decodes photos and runs the model, off the page's thread. */

import { env, InferenceSession, Tensor } from "onnxruntime-web/wasm";
import { decode } from "../screening/decode";
import { errorCodeOf, ScreeningError } from "../screening/errors";
import { CLEARING } from "../screening/findings";
import { type ModelOutputs, passesSelfTest, toScreening } from "../screening/model-outputs";
import type { ModelRecord, ReleaseManifest } from "../screening/release-manifest";
import type { ScreenedPhoto, WorkerRequest, WorkerResponse } from "../screening/worker-messages";

interface LoadedModel {
  session: InferenceSession;
  model: ModelRecord;
}

/** Set only once the self-test has passed. */
let verifiedModel: LoadedModel | undefined;

const respond = (message: WorkerResponse) => self.postMessage(message);

self.onmessage = async ({ data: request }: MessageEvent<WorkerRequest>) => {
  try {
    respond({
      done:
        "start" in request ? await start(request.start, request.base) : await screen(request.photo),
    });
  } catch (error) {
    respond({ error: errorCodeOf(error) });
  }
};

async function start(release: ReleaseManifest, base: string): Promise<null> {
  const { runtime_parts, model_parts, self_test, model } = release;
  const total = runtime_parts.length + model_parts.length + self_test.parts.length;
  let fetched = 0;
  const downloadParts = async (parts: string[]) => {
    const blobs = [];
    for (const part of parts) {
      blobs.push(await download(new URL(part, base)));
      respond({ progress: ++fetched / total });
    }
    return new Blob(blobs);
  };

  const runtime = await (await downloadParts(runtime_parts)).arrayBuffer();
  if (!WebAssembly.validate(runtime)) throw new ScreeningError("unsupported");
  env.wasm.wasmBinary = runtime;
  env.wasm.numThreads = 1; // Threaded and WebGPU builds have failed on iPhones.
  const graph = await (await downloadParts(model_parts)).arrayBuffer();
  const picture = await downloadParts(self_test.parts);
  const session = await InferenceSession.create(graph, { executionProviders: ["wasm"] });
  env.wasm.wasmBinary = undefined;

  const { outputs } = await run({ session, model }, picture);
  if (!passesSelfTest(outputs, self_test.expected)) throw new ScreeningError("self_test");
  verifiedModel = { session, model };
  return null;
}

async function download(url: URL): Promise<Blob> {
  try {
    const response = await fetch(url);
    if (response.ok) return await response.blob();
  } catch {
    // A network error gets the same message as a missing file.
  }
  throw new ScreeningError("download");
}

async function screen(photo: Blob): Promise<ScreenedPhoto> {
  if (!verifiedModel) throw new ScreeningError("self_test");
  const { outputs, jpeg, truncated } = await run(verifiedModel, photo);
  const screening = toScreening(outputs, verifiedModel.model);
  // A truncated photo can still show signs, but it cannot clear an animal.
  if (truncated && CLEARING.includes(screening.finding)) throw new ScreeningError("damaged");
  return { screening, jpeg };
}

async function run({ session, model }: LoadedModel, photo: Blob) {
  const size = model.input_size;
  const { pixels, shortSide, jpeg, truncated } = await decode(photo, size);
  const inputs = {
    photo: new Tensor("uint8", pixels, [size, size, 3]),
    short_side: new Tensor("int32", [shortSide], []),
  };
  return { jpeg, truncated, outputs: (await session.run(inputs)) as ModelOutputs };
}
