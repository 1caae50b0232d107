/** Decodes photos and runs the model, off the page's thread. */

import { env, InferenceSession, Tensor } from "onnxruntime-web/wasm";
import { decode } from "../screening/decode";
import { errorCodeOf, ScreeningError } from "../screening/errors";
import { CLEARING } from "../screening/findings";
import {
  type ModelInput,
  type ModelOutputs,
  passesSelfTest,
  type Screening,
  toScreening,
} from "../screening/model-outputs";
import type { ModelRecord } from "../screening/release-manifest";
import {
  type ScreenedPhoto,
  type StartRequest,
  WORKER_NAME,
  type WorkerRequest,
  type WorkerResponse,
} from "../screening/worker-messages";

/** A thread whose script never arrives would otherwise hang the start. */
const THREAD_START_TIMEOUT_MS = 30_000;

/** Set only once the self-test has passed. */
let verified: { session: InferenceSession; model: ModelRecord } | undefined;

const respond = (message: WorkerResponse) => self.postMessage(message);

if (self.name === WORKER_NAME) {
  self.onmessage = ({ data }: MessageEvent<WorkerRequest>) =>
    handle(data).then(
      (result) => respond({ result }),
      (error) => respond({ error: errorCodeOf(error) }),
    );
}

function handle({ call, request }: WorkerRequest): Promise<unknown> {
  if (call === "start") return start(request);
  return call === "screenPhoto" ? screenPhoto(request) : screenInput(request);
}

async function start({ runtime, graph, model, selfTest, threads }: StartRequest): Promise<null> {
  const wasmBinary = await runtime.arrayBuffer();
  if (!WebAssembly.validate(wasmBinary)) throw new ScreeningError("unsupported");
  const initTimeout = threads > 1 ? THREAD_START_TIMEOUT_MS : 0;
  Object.assign(env.wasm, { wasmBinary, numThreads: threads, initTimeout });
  const session = await InferenceSession.create(await graph.arrayBuffer(), {
    executionProviders: ["wasm"],
  });
  env.wasm.wasmBinary = undefined;

  const { input } = await decode(selfTest.picture, model.input_size);
  const outputs = await run(session, input);
  if (!passesSelfTest(outputs, selfTest.expected)) throw new ScreeningError("self_test");
  verified = { session, model };
  return null;
}

async function screenPhoto(photo: Blob): Promise<ScreenedPhoto> {
  if (!verified) throw new ScreeningError("self_test");
  const { input, jpeg } = await decode(photo, verified.model.input_size);
  const screening = await screenInput(input);
  return { screening, jpeg, input: screening.pending && input };
}

async function screenInput(input: ModelInput): Promise<Screening> {
  if (!verified) throw new ScreeningError("self_test");
  const screening = toScreening(await run(verified.session, input), verified.model);
  // A truncated photo can still show signs, but it cannot clear an animal.
  if (input.truncated && CLEARING.includes(screening.finding)) throw new ScreeningError("damaged");
  return screening;
}

async function run(session: InferenceSession, { pixels, size, shortSide }: ModelInput) {
  const inputs = {
    photo: new Tensor("uint8", pixels, [size, size, 3]),
    short_side: new Tensor("int32", [shortSide], []),
  };
  return (await session.run(inputs)) as ModelOutputs;
}
