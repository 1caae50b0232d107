/** Converts the model's output tensors to a result. The decision rules are in the model. */

import { DISEASES, type Disease, type Finding } from "./findings";
import type { ExpectedOutputs, ModelRecord } from "./release-manifest";

export interface ModelInput {
  /** RGB bytes, stretched to `size` square. */
  pixels: Uint8Array;
  size: number;
  /** Of the original. */
  shortSide: number;
  /** Whether the photo is a JPEG that ends early. */
  truncated: boolean;
}

export type ModelOutputs = Record<string, { data: ArrayLike<number>; dims: readonly number[] }>;

export interface Screening {
  finding: Finding;
  confidence: number | null;
  body_part: string | null;
  reason: string | null;
  /** Null for a finding that the model has no class for. */
  probabilities: Partial<Record<Finding, number | null>>;
  /** Where signs were seen, from 0 to 255, row by row over the whole photo. */
  evidence: { columns: number; levels: number[] };
  model: string;
  /** The first network could not settle the photo, and the expert has not seen it yet. */
  pending?: true;
}

/** For a vet who gets a report of such a photo. */
const PENDING_REASON = "the full check had not been downloaded yet";

const rounded = (probability: number) => Math.round(probability * 1e4) / 1e4;

export function toScreening(outputs: ModelOutputs, model: ModelRecord): Screening {
  const values = (name: string) => Array.from(outputs[name]?.data ?? []);
  const pick = <T>(list: T[], name: string) => list[values(name)[0] ?? -1];
  const finding = pick(model.findings, "finding");
  const label = pick(model.classes, "top_class");
  const probabilities = values("probabilities");
  if (!finding || !label || !probabilities.every(Number.isFinite)) {
    throw new Error("the model's outputs do not match its record");
  }
  let reason = null;
  if (finding === "retake") reason = pick(model.flaws, "flaw") ?? null;
  else if (finding === "other-condition" && label.name !== finding) reason = label.name;
  if (values("pending")[0]) {
    // The other outputs hold only placeholders.
    const unknown = { confidence: null, body_part: null, probabilities: {} };
    const evidence = { columns: 1, levels: [0] };
    reason ??= PENDING_REASON;
    return { finding, reason, ...unknown, evidence, model: model.id, pending: true };
  }
  return {
    finding,
    confidence: rounded(values("confidence")[0] ?? 0),
    body_part: finding === "retake" ? null : label.body_part,
    reason,
    probabilities: Object.fromEntries(
      model.scored.map((name, index) => [
        name,
        model.classes.some((c) => c.finding === name) ? rounded(probabilities[index] ?? 0) : null,
      ]),
    ),
    evidence: {
      columns: outputs.evidence?.dims[1] ?? 1,
      levels: values("evidence").map((level) => Math.floor(Math.min(1, Math.max(0, level)) * 255)),
    },
    model: model.id,
  };
}

/** The diseases that the model looked for. */
export function coveredDiseases(screening: Screening): Disease[] {
  return DISEASES.filter((disease) => screening.probabilities[disease] != null);
}

/** Whether every expected output matches, with a relative L2 error of 3% at most. NaN fails. */
export function passesSelfTest(outputs: ModelOutputs, expected: ExpectedOutputs): boolean {
  return Object.entries(expected).every(([name, wanted]) => {
    const got = outputs[name]?.data;
    if (got?.length !== wanted.length) return false;
    const norm = (vector: number[]) => Math.sqrt(vector.reduce((sum, x) => sum + x * x, 0));
    const error = norm(wanted.map((value, index) => value - (got[index] ?? Number.NaN)));
    return error <= 0.03 * norm(wanted) + 1e-3;
  });
}
