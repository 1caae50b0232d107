/** Where the model may run on several WebAssembly threads. */

/**
 * Only Chromium has `userAgentData`. On iPhones, where every browser is WebKit, ONNX Runtime's
 * threads have hung with no error. Firefox is untested.
 */
export const engineAllowsThreads = "userAgentData" in navigator;

/** ONNX Runtime's own limit. A phone's further cores are its slow ones. */
const MAX_THREADS = 4;

export function usableThreads(): number {
  if (!engineAllowsThreads || !crossOriginIsolated) return 1;
  return Math.min(navigator.hardwareConcurrency, MAX_THREADS);
}
